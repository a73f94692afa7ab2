import { collectionsView } from "./collections/view.js";
import { ignoreDoubleClicks } from "./core/actions.js";
import { isReadOnly } from "./core/api.js";
import { onChange } from "./core/changes.js";
import { emptyState, h, show } from "./core/dom.js";
import { belongTo } from "./core/memory.js";
import { startRouter } from "./core/router.js";
import { libraryFacts, refreshFacts } from "./core/sync.js";
import { refreshLenses, underItsLens } from "./lens/current.js";
import { mapView } from "./lens/map.js";
import { drawObjectsBanner } from "./lens/networks.js";
import { lensView } from "./lens/view.js";
import { duplicatesView } from "./library/duplicates.js";
import { trashView } from "./library/trash.js";
import { acceptDropsAndPastes } from "./library/uploads.js";
import { libraryView } from "./library/view.js";
import { drawHeader, startTour } from "./parts/header.js";
import { signIn } from "./parts/sign_in.js";
import { announceLearning, compareView } from "./search/compare.js";
import { startOutbox } from "./search/outbox.js";
import { searchView, teachView } from "./search/view.js";

const VIEWS = {
  library: libraryView,
  search: searchView,
  compare: compareView,
  collections: collectionsView,
  teach: teachView,
  lens: lensView,
  map: mapView,
  duplicates: duplicatesView,
  trash: trashView,
};

try {
  await signIn();
  await refreshFacts();
  belongTo(libraryFacts().id);
  await refreshLenses();
  drawHeader();
  ignoreDoubleClicks();
  acceptDropsAndPastes();
  startOutbox();
  if (!isReadOnly()) onChange("learned", announceLearning);
  onChange(["tick", "navigated"], drawObjectsBanner);
  if (libraryFacts().demo && !isReadOnly()) await startTour();
  startRouter(Object.fromEntries(Object.entries(VIEWS).map(([name, view]) => [name, underItsLens(view)])));
} catch (error) {
  const retry = h("button", { onclick: () => location.reload() }, "Try again");
  show(document.getElementById("view"), emptyState("likewise cannot start", error.message, retry));
}
