// Starts the parts of the page.

import { startCards } from "./cards.js";
import { startControls } from "./controls.js";
import { startGraph } from "./graph.js";
import { startMemory } from "./memory.js";
import { startNodeTable } from "./node-table.js";
import { startPanel } from "./panel.js";
import { startSearch } from "./search.js";
import { startSections } from "./sections.js";
import { startTreemaps } from "./treemap.js";

startControls();
startCards();
startPanel();
startGraph();
startSearch();
// The graph is painted before what lies below it is made. A hidden tab paints nothing.
await new Promise((done) => (document.hidden ? done() : requestAnimationFrame(() => setTimeout(done))));
performance.mark("graph");
startTreemaps();
startMemory();
startSections();
startNodeTable();
document.querySelector("main").ariaBusy = "false";
