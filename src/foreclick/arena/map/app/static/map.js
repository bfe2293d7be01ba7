// The panel says everything in text. The map only shows it, and nothing on it is animated.
const { bounds, zooms, line, pins } = JSON.parse(document.getElementById("scene").textContent);
const sharpest = Math.max(...zooms);

const map = L.map("map", {
  minZoom: Math.min(...zooms),
  maxZoom: sharpest + 1,
  zoomAnimation: false,
  fadeAnimation: false,
  markerZoomAnimation: false,
  inertia: false,
  keyboard: false,
});
map.attributionControl.setPrefix(false);

const shown = [...line, ...pins.map((pin) => pin.point)];
if (shown.length) map.fitBounds(shown, { padding: [30, 30], maxZoom: sharpest });
else map.setView(L.latLngBounds(bounds).getCenter(), sharpest - 1);

L.tileLayer("/tiles/{z}/{x}-{y}.png", {
  bounds,
  maxNativeZoom: sharpest,
  attribution: '<a href="/about">© OpenStreetMap contributors</a>',
}).addTo(map);

if (line.length) {
  L.polyline(line, { color: "#fff", weight: 9, interactive: false }).addTo(map);
  L.polyline(line, { color: "#1d62d1", weight: 5, interactive: false }).addTo(map);
}

pins.forEach(({ id, point }, index) => {
  const icon = L.divIcon({ className: "pin", html: pins.length > 1 ? `${index + 1}` : "", iconSize: [24, 24] });
  L.marker(point, { icon, keyboard: false })
    .on("click", () => location.assign(`/place/${id}`))
    .addTo(map);
});
map.getPane("mapPane").setAttribute("aria-hidden", "true");
