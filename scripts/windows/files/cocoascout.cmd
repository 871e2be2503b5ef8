@echo off
rem The command line. Double-clicked, it opens a prompt at which "cocoascout" works.
setlocal
rem QGIS and PostGIS set these for their own copies of GDAL and PROJ, which ours cannot read.
for %%V in (GDAL_DATA GDAL_DRIVER_PATH PROJ_DATA PROJ_LIB) do set "%%V="
if "%~1"=="" if not defined COCOASCOUT_PROMPT goto open_prompt
"%~dp0python\python.exe" -m cocoascout %*
exit /b %errorlevel%

:open_prompt
set "COCOASCOUT_PROMPT=1"
set "PATH=%~dp0;%PATH%"
cd /d "%USERPROFILE%"
cmd /k cocoascout --help
