import { ignoreDoubleClicks } from "./core/clicks.js";
import { emptyState, h, show } from "./core/dom.js";
import { libraryFacts, refreshFacts } from "./core/heartbeat.js";
import { belongTo } from "./core/memory.js";
import { startRouter } from "./core/router.js";
import { refreshLenses } from "./lens/current.js";
import { mapView } from "./lens/map.js";
import { lensView } from "./lens/view.js";
import { duplicatesView } from "./library/duplicates.js";
import { trashView } from "./library/trash.js";
import { libraryView } from "./library/view.js";
import { acceptDropsAndPastes } from "./parts/dropping.js";
import { drawHeader } from "./parts/header.js";
import { signIn } from "./parts/sign_in.js";
import { compareView } from "./search/compare.js";
import { startOutbox } from "./search/outbox.js";
import { teachView } from "./search/teach.js";
import { searchView } from "./search/view.js";

try {
  await signIn();
  await refreshFacts();
  belongTo(libraryFacts().id);
  await refreshLenses();
  drawHeader();
  ignoreDoubleClicks(document.getElementById("corner"));
  acceptDropsAndPastes();
  startOutbox();
  startRouter({
    library: libraryView,
    search: searchView,
    compare: compareView,
    teach: teachView,
    lens: lensView,
    map: mapView,
    duplicates: duplicatesView,
    trash: trashView,
  });
} catch (error) {
  const retry = h("button", { onclick: () => location.reload() }, "Try again");
  show(document.getElementById("view"), emptyState("likewise cannot start", error.message, retry));
}
