// Added to each task's page. It starts the problem that the address's seed names, with no time limit or score board.
core.EPISODE_MAX_TIME = 2 ** 31 - 1;
core.countdownTimer = core.canvasDrawClick = () => {};
document.head.insertAdjacentHTML(
  "beforeend",
  "<style>#reward-display, #click-canvas, #sync-task-cover { display: none !important }</style>",
);
addEventListener("load", () => {
  Math.seedrandom(Number(new URLSearchParams(location.search).get("seed")));
  core.startEpisodeReal();
});
