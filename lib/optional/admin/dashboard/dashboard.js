// Polls the server, and shows either a card for each pipeline or the one that the address names.
// The server keeps the history and works out the figures, so a page that has just been opened is complete.

import { card } from './card.js';
import { detail } from './detail.js';
import { find, isSelected, make, say, update, updateChildren } from './dom.js';
import { errorShare, healthOf, healths } from './status.js';
import { ago } from './words.js';

/** @import { Pipeline, Snapshot } from './status.js' */

const filter = /** @type {HTMLInputElement} */ (find('#filter'));
const order = Object.keys(healths);

/** @type {Map<string, Element>} */
let cards = new Map();
/** @type {Snapshot | undefined} */
let latest;

function chosenName() {
  try {
    return location.hash.startsWith('#/') ? decodeURIComponent(location.hash.slice(2)) : undefined;
  } catch {
    return location.hash.slice(2);
  }
}

/** Undefined if the server has no such thing. @param {string} path */
async function load(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(5000) });
  return response.status === 404 ? undefined : response.json();
}

/** Errors count in tenths, so that cards do not trade places over noise. @param {Pipeline} pipeline */
const sickness = (pipeline) => 100 * order.indexOf(healthOf(pipeline)) - Math.round(10 * errorShare(pipeline));

/** @param {Snapshot} snapshot */
function showCards({ pipelines, time }) {
  const wanted = filter.value.trim().toLowerCase();
  const shown = pipelines.filter(({ name }) => name.toLowerCase().includes(wanted)).sort((a, b) => sickness(a) - sickness(b));
  cards = new Map(shown.map((pipeline) => {
    const element = cards.get(pipeline.name) ?? make('article');
    update(element, card(pipeline, time));
    return [pipeline.name, element];
  }));
  const list = find('#cards');
  const sorted = [...cards.values()];
  const isSameSet = list.children.length === sorted.length && sorted.every((each) => each.parentNode === list);
  if (!isSameSet || (!isSelected(list) && sorted.some((each, i) => list.children[i] !== each))) {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    list.replaceChildren(...sorted);
    focused.focus({ preventScroll: true });
  }
  const ifNone = pipelines.length > 0 ? `No pipeline's name contains “${filter.value.trim()}”.` : 'No pipeline is registered.';
  say('#empty', shown.length > 0 ? '' : ifNone);
}

/** @param {Snapshot} snapshot */
async function showView(snapshot) {
  const name = chosenName();
  const pipeline = name === undefined ? undefined : await load(`pipelines/${new TextEncoder().encode(name).reduce((hex, byte) => hex + byte.toString(16).padStart(2, '0'), '')}`);
  if (name !== chosenName()) return;
  find('#cards').hidden = filter.hidden = name !== undefined;
  find('#detail').hidden = !pipeline;
  if (name === undefined) {
    showCards(snapshot);
    return;
  }
  say('#empty', pipeline ? '' : `There is no pipeline named “${name}”.`);
  updateChildren(find('#detail'), pipeline ? [detail(pipeline, snapshot)] : []);
}

/** @param {Snapshot} snapshot */
function showSummary({ pipelines, reloads: [reload] }) {
  const byHealth = Map.groupBy(pipelines, healthOf);
  const tally = (/** @type {string[]} */ kinds) =>
    [...byHealth].filter(([health]) => kinds.includes(health)).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b)).map(([health, all]) => `${all.length} ${health}`).join(', ');
  const isRefused = reload?.kind === 'settings_refused';
  const trouble = tally(order.slice(0, order.indexOf('healthy'))) || (isRefused ? 'settings refused' : '');
  say('#summary', tally(order) && `${tally(order)}. Figures are for the last 10 s.`);
  say('#refused', isRefused ? `▲ The settings were refused ${ago(reload.ago)}, and the old ones still hold: ${reload.cause}` : '');
  document.title = trouble ? `⚠ ${trouble} · Breakwater` : 'Breakwater';
}

/** @param {Date | undefined} lastHeard */
async function poll(lastHeard) {
  let isLost = false;
  try {
    const snapshot = await load('snapshot.json');
    if (latest && latest.process !== snapshot.process) say('#restarted', `The server restarted before ${new Date().toLocaleTimeString()}, so its history begins again.`);
    latest = snapshot;
    showSummary(snapshot);
    await showView(snapshot);
  } catch {
    isLost = true;
    document.title = '⚠ server lost · Breakwater';
  }
  say('#lost', isLost ? `✖ Lost the server. ${lastHeard ? `These figures are from ${lastHeard.toLocaleTimeString()}. ` : ''}Trying again…` : '');
  document.body.classList.toggle('stale', isLost);
  setTimeout(poll, 1000, isLost ? lastHeard : new Date());
}

filter.addEventListener('input', () => latest && showCards(latest));
addEventListener('hashchange', async ({ oldURL }) => {
  // If the server is lost, the next poll says so.
  if (latest) await showView(latest).catch(() => undefined);
  const cameFrom = [...find('#cards').querySelectorAll('a')].find((link) => link.href === oldURL);
  (chosenName() === undefined ? cameFrom : find('#detail'))?.focus();
  if (chosenName() !== undefined) scrollTo(0, 0);
});
poll(undefined);
