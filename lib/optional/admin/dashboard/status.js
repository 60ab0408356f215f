// What a pipeline's snapshot means: how sick it is, and why.

import { ago, clock, counted, percent, rounded, span } from './words.js';

/**
 * @typedef {{name: string, state: string, is_backup: boolean, is_avoided: boolean, in_flight: number, latency: number,
 *            error_share: number, next_trial_in?: number}} Endpoint
 * @typedef {{serving: number, avoided: number, ejected: number, sickest: Endpoint[]}} Endpoints
 * @typedef {{key: string, reason: string, next_trial_in?: number}} OpenKey
 * @typedef {{kind: string, name: string, settings: string, state?: string, reason?: string, next_trial_in?: number,
 *            is_observing?: boolean, limit?: number, in_use?: number, queued?: number, open_keys?: number,
 *            some_open_keys?: OpenKey[], reaches_fleet?: boolean, endpoints?: Endpoints, loop_delay?: number,
 *            sheds_up_to?: string}} Stage
 * @typedef {{kind: string, cause: string, text: string, times?: number, ago: number}} Happening
 * @typedef {{ok: number, fallback: number, rejected: number, failed: number, misused: number, extra: number}} Counts
 * @typedef {{began_ago: number, ended_ago?: number, error: string, affected: Counts,
 *            opening?: {policy: string, key: string, rule: string}}} Incident
 * @typedef {{age: number, traffic: (Counts & {ago: number})[], recent: Counts, recent_seconds: number, incidents: Incident[],
 *            last_error: string, latency?: {p50: number, p90: number, p99: number}}} History
 * @typedef {{name: string, stages: Stage[], recent: Happening[], history: History}} Pipeline
 * @typedef {{process: string, time: number, pipelines: Pipeline[], reloads: Happening[]}} Snapshot
 * @typedef {keyof typeof healths} Health
 */

/** Sickest first. */
export const healths = {
  misused: '✖ MISUSED', open: '✖ OPEN', failing: '✖ FAILING', 'half-open': '◐ HALF-OPEN', degraded: '▲ DEGRADED', healthy: '✔ healthy', idle: '○ idle',
};

/** @param {Counts} counts */
export const callsIn = ({ ok, fallback, rejected, failed, misused }) => ok + fallback + rejected + failed + misused;

/** The share of recent calls that got no real answer. @param {Pipeline} pipeline */
export const errorShare = ({ history: { recent } }) => (callsIn(recent) > 0 ? 1 - recent.ok / callsIn(recent) : 0);

/** @param {Pipeline} pipeline @returns {Health} */
export function healthOf(pipeline) {
  const { recent, incidents } = pipeline.history;
  const stages = pipeline.stages.filter((stage) => !stage.is_observing);
  const isInIncident = incidents.length > 0 && incidents[0].ended_ago === undefined;
  if (recent.misused > 0 || (isInIncident && incidents[0].affected.misused > 0)) return 'misused';
  if (stages.some(({ state, endpoints }) => state === 'open' || (endpoints && endpoints.serving + endpoints.avoided === 0))) return 'open';
  if (stages.some((stage) => stage.state === 'half-open')) return 'half-open';
  if (isInIncident && (errorShare(pipeline) >= 0.5 || (callsIn(recent) === 0 && !incidents[0].opening))) return 'failing';
  const isSick = (/** @type {Stage} */ stage) =>
    stage.sheds_up_to || stage.open_keys || stage.endpoints?.ejected || stage.endpoints?.avoided || stage.reaches_fleet === false;
  if (isInIncident || errorShare(pipeline) >= 0.01 || stages.some(isSick)) return 'degraded';
  return callsIn(recent) > 0 ? 'healthy' : 'idle';
}

/** @param {number | undefined} seconds */
export const nextTrial = (seconds) => (seconds === undefined ? '' : `, next trial in ${span(seconds)}`);

/** @param {Endpoint} endpoint */
export function endpointState({ state, is_avoided: isAvoided, next_trial_in: seconds }) {
  if (state === 'closed') return isAvoided ? 'avoided' : 'serving';
  return `ejected${nextTrial(seconds) || ', on trial'}`;
}

/** A stage's live state in a few words, or nothing if it has none. @param {Stage} stage */
export function stateOf(stage) {
  const { state, reason, endpoints, limit, queued } = stage;
  const parts = [];
  if (state) parts.push(`${state}${reason && (state !== 'closed' || reason === 'forced') ? ` (${reason})` : ''}${nextTrial(stage.next_trial_in)}`);
  if (stage.open_keys !== undefined) parts.push(`${stage.open_keys} of ${counted(stage.in_use ?? 0, 'key')} open`);
  else if (limit !== undefined) parts.push(`${stage.in_use} of ${limit} in use`);
  if (queued) parts.push(`${queued} queued`);
  if (endpoints) parts.push(`${endpoints.serving} of ${counted(endpoints.serving + endpoints.avoided + endpoints.ejected, 'replica')} serving`);
  if (stage.sheds_up_to) parts.push(`overloaded, refusing priorities up to ${stage.sheds_up_to}`);
  if (stage.loop_delay !== undefined) parts.push(`loop delay ${span(stage.loop_delay)}`);
  if (stage.reaches_fleet !== undefined) parts.push(stage.reaches_fleet ? 'in the fleet' : 'cut off from the fleet');
  if (stage.is_observing) parts.push('observing only, so it refuses nothing');
  return parts.join('; ');
}

/** Whether the card should mention the stage. @param {Stage} stage */
export const needsAttention = ({ state, open_keys: keys, endpoints, queued, sheds_up_to: sheds, reaches_fleet: reaches, kind, limit, in_use: inUse }) =>
  Boolean((state && state !== 'closed') || keys || endpoints?.ejected || endpoints?.avoided || queued || sheds || reaches === false || (kind === 'bulkhead' && inUse === limit));

/** What began it, with the error first. @param {Incident} incident */
export function causeOf({ error, opening }) {
  const opened = opening && `${opening.policy}${opening.key && ` [${opening.key}]`} opened (${opening.rule})`;
  return [error, opened].filter(Boolean).join('; ');
}

/** @param {Incident} incident @param {number} now */
export function timeOf({ began_ago: began, ended_ago: ended }, now) {
  const length = span(Math.max(1, Math.round(began - (ended ?? 0))));
  return ended === undefined ? `Since ${clock(now, began)}, for ${length}` : `From ${clock(now, began)}, for ${length}; ended ${ago(ended)}`;
}

/** @param {Counts} affected */
export function affectedBy({ fallback, rejected, failed, misused }) {
  const parts = Object.entries({ failed, refused: rejected, 'got a fallback': fallback, misused }).filter(([, count]) => count > 0);
  return parts.map(([what, count]) => `${count.toLocaleString('en')} ${what}`).join(', ') || 'No caller was affected';
}

/** The headline figures, over the last ten seconds. @param {Pipeline} pipeline */
export function figuresOf(pipeline) {
  const { recent, recent_seconds: seconds, latency } = pipeline.history;
  const calls = callsIn(recent);
  return {
    'calls/s': rounded(calls / Math.max(seconds, 0.1)),
    'real answers': calls > 0 ? percent(1 - errorShare(pipeline)) : '–',
    'retries, hedges': calls > 0 ? `+${percent(recent.extra / calls)}` : '–',
    p50: latency ? span(latency.p50) : '–',
    p99: latency ? span(latency.p99) : '–',
  };
}
