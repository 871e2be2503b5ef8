@echo off
rem Opens the web app. Surveys are kept in cocoascout-surveys, in your user folder.
setlocal
title cocoascout
if not exist "%~dp0python\python.exe" goto still_zipped
rem This window speaks French if Windows does, which is language 12. The pages follow the browser.
"%~dp0python\python.exe" -c "import ctypes, sys; sys.exit(ctypes.windll.kernel32.GetUserDefaultUILanguage() & 255 == 12)"
if errorlevel 1 if not defined COCOASCOUT_LANG set "COCOASCOUT_LANG=fr"
set "PROGRAM=%~dp0"
rem A browser that starts in this folder would stop it from being replaced.
cd /d "%USERPROFILE%"
call "%PROGRAM%cocoascout.cmd" serve %*
if not errorlevel 1 exit /b 0
pause
exit /b 1

:still_zipped
echo First right-click the zip and choose "Extract All". Then open this file in the new folder.
echo Faites d'abord un clic droit sur le zip, puis "Extraire tout". Ouvrez ensuite ce fichier dans le nouveau dossier.
pause
exit /b 1
