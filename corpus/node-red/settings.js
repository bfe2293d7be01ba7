module.exports = {
  uiHost: "127.0.0.1",
  flowFile: "flows.json",
  flowFilePretty: true,
  credentialSecret: false,
  telemetry: { enabled: false },
  editorTheme: { tours: false, palette: { catalogues: [] } },
  externalModules: { palette: { allowInstall: false }, modules: { allowInstall: false } },
  // These nodes run code, or reach files and hosts beyond the state.
  nodesExcludes: [
    "10-function.js", "90-exec.js", "10-file.js", "23-watch.js",
    "10-mqtt.js", "21-httprequest.js", "22-websocket.js", "31-tcpin.js", "32-udp.js",
  ],
};
