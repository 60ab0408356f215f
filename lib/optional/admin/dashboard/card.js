// A pipeline at a glance.

import { legend, sparkline } from './chart.js';
import { make } from './dom.js';
import { affectedBy, causeOf, endpointState, figuresOf, healthOf, healths, needsAttention, nextTrial, stateOf, timeOf } from './status.js';
import { percent, span } from './words.js';

/** @import { Pipeline, Stage } from './status.js' */

const sickShown = 3;
const incidentShownFor = 15 * 60;

/** @param {Stage} stage */
function linesOf(stage) {
  const replicas = (stage.endpoints?.sickest ?? []).filter((each) => endpointState(each) !== 'serving')
    .map((each) => `${each.name}: ${endpointState(each)} (${percent(each.error_share)} errors${each.latency > 0 ? `, ${span(each.latency)}` : ''})`);
  const keys = (stage.some_open_keys ?? []).map((each) => `${each.key}: open${nextTrial(each.next_trial_in)}`);
  return [`${stage.name}: ${stateOf(stage)}`, ...[...replicas, ...keys].slice(0, sickShown)];
}

/** What is wrong, since when and why; or else the last thing that was. @param {Pipeline} pipeline @param {number} now */
function story(pipeline, now) {
  const { incidents, last_error: lastError } = pipeline.history;
  const health = healthOf(pipeline);
  const incident = incidents.find((each) => (each.ended_ago ?? 0) < incidentShownFor);
  const isOngoing = incident !== undefined && incident.ended_ago === undefined;
  const showsLastError = lastError && (health === 'misused' ? incident?.error !== lastError : health === 'degraded' && !incident);
  return make('div', { class: 'story' },
    make('p', { class: isOngoing ? 'cause' : 'cause past' }, incident ? `${isOngoing ? '' : 'Earlier: '}${causeOf(incident)}` : ''),
    make('p', { class: 'when' }, incident ? `${timeOf(incident, now)}. ${affectedBy(incident.affected)}.` : ''),
    make('p', { class: 'last-error' }, showsLastError ? `Last error: ${lastError}` : ''),
    make('ul', { class: 'states' }, ...pipeline.stages.filter(needsAttention).flatMap(linesOf).map((line) => make('li', {}, line))));
}

/** The part that the card and the detail view share. @param {Pipeline} pipeline @param {number} now @param {Node | string} title */
export function overview(pipeline, now, title) {
  const figures = Object.entries(figuresOf(pipeline)).map(([name, value]) => make('div', {}, make('dt', {}, name), make('dd', {}, value)));
  return [
    make('div', { class: 'head' }, make('h2', {}, title), make('span', { class: 'health' }, healths[healthOf(pipeline)])),
    story(pipeline, now),
    make('dl', {}, ...figures),
  ];
}

/** @param {Pipeline} pipeline @param {number} now */
export function card(pipeline, now) {
  const link = make('a', { href: `#/${encodeURIComponent(pipeline.name)}` }, pipeline.name);
  const hasTraffic = pipeline.history.traffic.length > 0;
  return make('article', { 'data-health': healthOf(pipeline) },
    ...overview(pipeline, now, link),
    hasTraffic && sparkline(pipeline.history),
    hasTraffic && legend());
}
