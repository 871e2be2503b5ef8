// Tells plot boundaries from a flight, for files that are dropped or chosen in the flight's place.
const PLOT_FILE = /\.(geojson|json|kml|kmz|gpx|gpkg|csv|xlsx|shp|shx|dbf|prj|cpg|qmd|qix|sbn|sbx)$/i;
const PLOTS_IN_ZIP = /\.(shp|kml|gpkg|gpx|geojson)/i;
const PICTURES_IN_ZIP = /\.(jpe?g|tiff?|mp4|mov|mkv)/i;
const MAX_ZIP_BYTES = 50e6, ZIP_LIST_BYTES = 65_536;

export async function arePlotFiles(files) {
  if (files.every(({ path }) => PLOT_FILE.test(path))) return true;
  const [{ path, file }] = files;
  if (files.length > 1 || !/\.zip$/i.test(path) || file.size > MAX_ZIP_BYTES) return false;
  // A zip ends with the list of its names.
  const end = await file.slice(-ZIP_LIST_BYTES).text();
  const names = end.slice(end.indexOf("PK\x01\x02"));
  return PLOTS_IN_ZIP.test(names) && !PICTURES_IN_ZIP.test(names);
}
