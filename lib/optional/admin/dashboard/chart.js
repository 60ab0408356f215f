// Calls a second by what the caller got, stacked.

import { make } from './dom.js';
import { ago, rounded } from './words.js';

/** @import { History } from './status.js' */

/** From the bottom up, so that the worst lie on the axis. */
const layers = /** @type {const} */ (['failed', 'rejected', 'fallback', 'ok']);
const labels = { ok: 'real answer', fallback: 'fallback', rejected: 'refused', failed: 'failed' };
const columns = 60;

/** Averages over each column, oldest first. The second that is still running is left out.
 * @param {History} history @param {number} seconds */
function columnsOf({ traffic, age }, seconds) {
  const width = seconds / columns;
  const all = Array.from({ length: columns }, () => ({ ok: 0, fallback: 0, rejected: 0, failed: 0 }));
  for (const second of traffic.filter((each) => each.ago >= 1 && each.ago <= seconds)) {
    const back = Math.floor((second.ago - 1) / width);
    const covered = Math.max(1, Math.min(width, Math.floor(age) - back * width));
    for (const layer of layers) all[columns - 1 - back][layer] += (second[layer] + (layer === 'failed' ? second.misused : 0)) / covered;
  }
  return all;
}

/** A round number that is at least `most`. @param {number} most */
function roundTop(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * (/** @type {number} */ ([1, 2, 4, 6, 10].find((step) => step * power >= most)));
}

/** @param {History} history @param {number} seconds */
function plot(history, seconds) {
  const all = columnsOf(history, seconds);
  const top = roundTop(Math.max(1, ...all.map((column) => layers.reduce((sum, layer) => sum + column[layer], 0))));
  const heights = all.map(() => 0);
  const paths = layers.map((layer) => {
    const bars = all.map((column, x) => {
      const height = (100 * column[layer]) / top;
      heights[x] += height;
      return height > 0 ? `M${x} ${(100 - heights[x]).toFixed(1)}h.85v${height.toFixed(1)}h-.85z` : '';
    });
    return make('path', { class: layer, d: bars.join('') });
  });
  const label = `Calls a second since ${ago(seconds)}, by what the caller got`;
  return { top, svg: make('svg', { viewBox: `0 0 ${columns} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': label }, ...paths) };
}

export const legend = () => make('ul', { class: 'legend' }, ...layers.toReversed().map((layer) => make('li', { class: layer }, labels[layer])));

/** The last minute. @param {History} history */
export const sparkline = (history) => make('div', { class: 'spark' }, plot(history, 60).svg);

/** @param {History} history @param {number} seconds */
export function chart(history, seconds) {
  const { top, svg } = plot(history, seconds);
  const axis = (/** @type {string} */ name, /** @type {string[]} */ marks) => make('ol', { class: name }, ...marks.map((mark) => make('li', {}, mark)));
  return make('figure', { class: 'chart' },
    axis('y', [top, top / 2, 0].map((rate) => `${rounded(rate)}/s`)),
    svg,
    axis('x', [3, 2, 1, 0].map((thirds) => ago((seconds * thirds) / 3))));
}
