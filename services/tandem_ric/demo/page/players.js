// The unmodified players. Settings make them report CMCD and obey CMSD, and are the same on both sides.

/** Return the `mb` of a CMSD-Dynamic header in kbit/s, or null. */
function suggestedKbps(header) {
  const match = /;\s*mb=(\d+)/.exec(header ?? "");
  return match && Number(match[1]);
}

function dashJs(video, url, { onCap, onFailure }) {
  const player = dashjs.MediaPlayer().create();
  player.updateSettings({
    streaming: {
      cmcd: { enabled: true },
      cmsd: { enabled: true, abr: { applyMb: true } },
      // In dash.js 5.3, BOLA keeps to the rungs that were allowed when it was first used, so a cap
      // would never lift. Without it, the player goes by throughput.
      abr: { rules: { bolaRule: { active: false } } },
      // All players here share the browser's storage, so one would start at another's bit rate.
      lastBitrateCachingInfo: { enabled: false },
    },
  });
  player.addResponseInterceptor(async (response) => {
    if (response.status === 200) onCap(suggestedKbps(response.headers?.["cmsd-dynamic"]));
    return response;
  });
  player.on(dashjs.MediaPlayer.events.ERROR, ({ error }) => onFailure(error.message));
  player.initialize(video, url, true);
  return () => player.destroy();
}

function shakaPlayer(video, url, { onCap, onFailure }) {
  const player = new shaka.Player();
  player.configure({
    cmcd: { enabled: true },
    abr: {
      // The browser's estimate is of this machine's link, and not of the cell.
      useNetworkInformation: false,
      // Half a segment. With the default of 8 s, it can fetch three segments before it follows a cap.
      switchInterval: 2,
    },
  });
  player.getNetworkingEngine().registerResponseFilter((_, { headers }) => {
    onCap(suggestedKbps(headers["cmsd-dynamic"]));
  });
  const fail = (error) => onFailure(error.message);
  player.addEventListener("error", ({ detail }) => {
    if (detail.severity === shaka.util.Error.Severity.CRITICAL) fail(detail);
  });
  player.attach(video).then(() => player.load(url)).then(() => video.play()).catch(fail);
  return () => player.destroy();
}

/** By name, functions that play `url` in `video` and return a function that stops it. */
export const PLAYERS = { "dash.js": dashJs, Shaka: shakaPlayer };
