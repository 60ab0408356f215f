// All that is known of one pipeline.

import { overview } from './card.js';
import { chart, legend } from './chart.js';
import { make } from './dom.js';
import { affectedBy, causeOf, endpointState, healthOf, nextTrial, stateOf, timeOf } from './status.js';
import { ago, percent, span } from './words.js';

/** @import { Happening, Pipeline, Snapshot, Stage } from './status.js' */

/** Each row has a lead, in bold, and what follows it.
 * @param {string} title @param {string[][]} rows @param {string} ifNone */
function section(title, rows, ifNone = '') {
  const items = rows.map(([lead, ...rest]) => make('li', {}, make('b', {}, lead), ...rest.filter(Boolean).map((text) => make('span', {}, text))));
  if (rows.length === 0 && !ifNone) return make('section', { hidden: '' });
  return make('section', {}, make('h3', {}, title), items.length > 0 ? make('ul', { class: 'rows' }, ...items) : make('p', {}, ifNone));
}

/** @param {Happening} event */
function eventRow({ cause, text, times = 1, ago: seconds }) {
  const when = times > 1 ? `${times.toLocaleString('en')} times, the last ${ago(seconds)}` : ago(seconds);
  return cause ? [cause, text.replace(` (${cause})`, ''), when] : [text, when];
}

/** @param {Stage} stage */
function replicaRows({ endpoints }) {
  if (!endpoints) return [];
  const rows = endpoints.sickest.map((each) => [
    `${each.name}${each.is_backup ? ' (backup)' : ''}`,
    endpointState(each),
    `${percent(each.error_share)} errors, ${each.latency > 0 ? `${span(each.latency)}, ` : ''}${each.in_flight} in flight`,
  ]);
  const unlisted = endpoints.serving + endpoints.avoided + endpoints.ejected - rows.length;
  return unlisted > 0 ? [...rows, [`${unlisted} more`, 'none of them sicker than these']] : rows;
}

/** @param {Stage} stage */
function keyRows({ some_open_keys: keys = [], open_keys: count = 0 }) {
  const rows = keys.map(({ key, reason, next_trial_in: seconds }) => [key, `open (${reason})${nextTrial(seconds)}`]);
  return count > rows.length ? [...rows, [`${count - rows.length} more`]] : rows;
}

/** @param {Pipeline} pipeline @param {Snapshot} whole */
export function detail(pipeline, { time, reloads }) {
  const { history, stages } = pipeline;
  const charted = [60, 180, 900].find((seconds) => history.age <= seconds) ?? 900;
  return make('article', { 'data-health': healthOf(pipeline) },
    make('a', { href: '#' }, '← All pipelines'),
    ...overview(pipeline, time, pipeline.name),
    make('section', {}, make('h3', {}, 'Calls a second'), chart(history, charted), legend()),
    section('Incidents', history.incidents.map((each) => [causeOf(each), timeOf(each, time), affectedBy(each.affected)]), 'None.'),
    section('Replicas', stages.flatMap(replicaRows)),
    section('Open keys', stages.flatMap(keyRows)),
    section('Policies, outermost first', stages.map((stage) => [stage.name, stage.settings, stateOf(stage)]), 'None.'),
    section('Events', pipeline.recent.map(eventRow), 'None.'),
    section('Reloads of settings', reloads.map(eventRow)));
}
