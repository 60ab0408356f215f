// Polls the snapshot and draws a card for each pipeline. Whatever the server sends is set as text, never as markup.

/**
 * @typedef {{name: string, state: string, is_avoided: boolean, latency: number, error_share: number, next_trial_in?: number}} Endpoint
 * @typedef {{serving: number, avoided: number, ejected: number, sickest: Endpoint[]}} Endpoints
 * @typedef {{kind: string, name: string, settings: string, state?: string, reason?: string, next_trial_in?: number,
 *            limit?: number, in_use?: number, queued?: number, open_keys?: number, reaches_fleet?: boolean, endpoints?: Endpoints,
 *            loop_delay?: number, sheds_up_to?: string}} Stage
 * @typedef {{kind: string, text: string, times: number, ago: number}} Recent
 * @typedef {{name: string, at: number, stages: Stage[], calls: Record<string, number>, events: Record<string, number>,
 *            latency_counts: number[], recent: Recent[]}} Pipeline
 * @typedef {{latency_bounds: number[], pipelines: Pipeline[]}} Snapshot
 * @typedef {{ok: number, fallback: number, rejected: number, failed: number}} Rates
 * @typedef {{element: HTMLElement, history: Pipeline[], health: Health, errors: number}} Card
 * @typedef {keyof typeof healths} Health
 */

const historyLength = 61;
const recentSeconds = 10;
const eventsShown = 5;
const endpointsShown = 3;
const outcomes = /** @type {const} */ (['ok', 'fallback', 'rejected', 'failed']);

/** Sickest first. */
const healths = { open: '✖ OPEN', 'half-open': '◐ HALF-OPEN', degraded: '▲ DEGRADED', healthy: '✔ healthy', idle: '○ idle' };

/** @type {Map<string, Card>} */
const cards = new Map();

/** @param {string} selector @param {ParentNode} root */
const find = (selector, root = document) => /** @type {HTMLElement} */ (root.querySelector(selector));
const filter = /** @type {HTMLInputElement} */ (find('#filter'));

/** @param {string} tag @param {string} text @param {string} title */
function make(tag, text, title = '') {
  return Object.assign(document.createElement(tag), { textContent: text, title });
}

/** @param {number} value */
const rounded = (value) => (value < 10 && value > 0 ? value.toFixed(1) : Math.round(value).toLocaleString('en'));

/** @param {number} seconds */
function span(seconds) {
  if (seconds >= 7200) return `${rounded(seconds / 3600)} h`;
  if (seconds >= 120) return `${rounded(seconds / 60)} min`;
  return seconds >= 1 ? `${rounded(seconds)} s` : `${rounded(seconds * 1000)} ms`;
}

/** Calls a second. @param {Pipeline} from @param {Pipeline} to @returns {Rates} */
function rates(from, to) {
  /** @param {'calls' | 'events'} group @param {string} key */
  const rate = (group, key) => (to.at > from.at ? (to[group][key] - from[group][key]) / (to.at - from.at) : 0);
  const fallback = Math.min(rate('events', 'fallback'), rate('calls', 'success'));
  return { ok: rate('calls', 'success') - fallback, fallback, rejected: rate('calls', 'rejection'), failed: rate('calls', 'failure') + rate('calls', 'misuse') };
}

/** Interpolated within its bucket. @param {number[]} counts @param {number[]} bounds @param {number} quantile */
function percentile(counts, bounds, quantile) {
  let rank = quantile * counts.reduce((sum, count) => sum + count, 0);
  if (rank === 0) return '–';
  for (const [i, upper] of bounds.entries()) {
    const lower = bounds[i - 1] ?? 0;
    if (rank <= counts[i]) return i === 0 ? `< ${span(upper)}` : span(lower + ((upper - lower) * rank) / counts[i]);
    rank -= counts[i];
  }
  return `> ${span(bounds[bounds.length - 1])}`;
}

/** @param {Stage[]} stages @param {number} traffic @param {number} errors @returns {Health} */
function healthOf(stages, traffic, errors) {
  if (stages.some(({ state, endpoints }) => state === 'open' || (endpoints && endpoints.serving + endpoints.avoided === 0))) return 'open';
  if (stages.some((stage) => stage.state === 'half-open')) return 'half-open';
  if (errors >= 0.01 || stages.some((stage) => stage.sheds_up_to || stage.open_keys || stage.endpoints?.ejected || stage.endpoints?.avoided)) return 'degraded';
  return traffic > 0 ? 'healthy' : 'idle';
}

/** @param {Stage} stage */
function breakerLine(stage) {
  if (stage.open_keys !== undefined) return `${stage.name}: ${stage.open_keys} of ${stage.in_use} keys not closed`;
  const reason = stage.reason && (stage.state !== 'closed' || stage.reason === 'forced') ? ` (${stage.reason})` : '';
  const trial = stage.next_trial_in === undefined ? '' : `, next trial in ${span(stage.next_trial_in)}`;
  return `Breaker${stage.name === stage.kind ? '' : ` ${stage.name}`}: ${stage.state}${reason}${trial}`;
}

/** @param {Endpoint} endpoint */
function endpointLine({ name, state, latency, error_share: errors, next_trial_in: nextTrial }) {
  if (state === 'closed') return `${name}: avoided (${rounded(100 * errors)}% errors, ${span(latency)})`;
  return `${name}: ejected, ${nextTrial === undefined ? 'on trial' : `next trial in ${span(nextTrial)}`}`;
}

/** @param {Stage} stage */
function balancerLines({ name, endpoints }) {
  if (!endpoints) return [];
  const sick = endpoints.sickest.filter((each) => each.state !== 'closed' || each.is_avoided);
  const total = endpoints.serving + endpoints.avoided + endpoints.ejected;
  return [`${name}: ${endpoints.serving} of ${total} endpoints serving`, ...sick.slice(0, endpointsShown).map(endpointLine)];
}

/** @param {Stage} stage */
function shedderLines({ name, loop_delay: delay, sheds_up_to: priority }) {
  if (delay === undefined) return [];
  return [`${name}: ${priority ? `overloaded, refusing priorities up to ${priority}` : 'admitting all'}; loop delay ${span(delay)}`];
}

/** @param {Stage} stage */
function fill(stage) {
  const label = make('label', `${stage.name} ${stage.in_use} of ${stage.limit}${stage.queued ? `, ${stage.queued} queued` : ''}`);
  label.append(Object.assign(document.createElement('meter'), { max: stage.limit, value: stage.in_use }));
  return label;
}

/** @param {Recent} event */
function eventLine({ kind, text, times, ago }) {
  const line = `${ago < 1 ? 'now' : `${span(ago)} ago`} · ${times > 1 ? `${times.toLocaleString('en')}× ` : ''}${text}`;
  return Object.assign(make('li', line, line), { className: kind });
}

/** @param {Card} card */
function drawTraffic({ element, history }) {
  const steps = history.slice(1).map((each, i) => rates(history[i], each));
  const top = Math.max(1, ...steps.flatMap(Object.values));
  for (const outcome of outcomes) {
    const points = steps.map((step, i) => `${historyLength - 1 - steps.length + i},${20 - (19 * step[outcome]) / top}`);
    find(`polyline.${outcome}`, element).setAttribute('points', steps.some((step) => step[outcome]) ? points.join(' ') : '');
    find(`li.${outcome}`, element).textContent = `${outcome} ${rounded(steps.at(-1)?.[outcome] ?? 0)}/s`;
  }
}

/** @param {Card} card @param {Pipeline} now @param {number[]} bounds */
function draw(card, now, bounds) {
  const { element, history } = card;
  const last = history.at(-1);
  // Counts that fall mean that the server has restarted.
  if (last && (now.at < last.at || Object.keys(now.calls).some((key) => now.calls[key] < last.calls[key]))) history.length = 0;
  if (history.push({ ...now, recent: [], stages: [] }) > historyLength) history.shift();

  const since = history.find((each) => now.at - each.at <= recentSeconds) ?? now;
  const recent = rates(since, now);
  const traffic = recent.ok + recent.fallback + recent.rejected + recent.failed;
  card.errors = traffic > 0 ? 1 - recent.ok / traffic : 0;
  card.health = healthOf(now.stages, traffic, card.errors);

  element.dataset.health = card.health;
  find('h2', element).textContent = now.name;
  find('.health', element).textContent = healths[card.health];
  find('.why', element).textContent = [
    ...now.stages.filter((stage) => stage.state || stage.open_keys !== undefined).map(breakerLine),
    ...now.stages.flatMap(balancerLines),
    ...now.stages.flatMap(shedderLines),
    ...now.stages.filter((stage) => stage.reaches_fleet === false).map((stage) => `${stage.name}: cut off from the fleet`),
  ].join('\n');
  find('.stages', element).replaceChildren(
    ...now.stages.map((stage) => make('li', stage.kind === 'timeout' ? `${stage.name} ${stage.settings}` : stage.name, stage.settings)),
  );
  find('.errors', element).textContent = traffic > 0 ? `${rounded(100 * card.errors)}%` : '–';
  const counts = now.latency_counts.map((count, i) => count - since.latency_counts[i]);
  for (const rank of [50, 90, 99]) find(`.p${rank}`, element).textContent = percentile(counts, bounds, rank / 100);
  find('.fills', element).replaceChildren(...now.stages.filter((stage) => stage.limit).map(fill));
  find('.events', element).replaceChildren(...now.recent.slice(0, eventsShown).map(eventLine));
  drawTraffic(card);
}

function applyFilter() {
  for (const [name, card] of cards) card.element.hidden = !name.toLowerCase().includes(filter.value.trim().toLowerCase());
}

/** @param {Snapshot} snapshot */
function show({ pipelines, latency_bounds: bounds }) {
  const template = /** @type {HTMLTemplateElement} */ (find('#card'));
  const known = new Map(cards);
  cards.clear();
  for (const now of pipelines) {
    const element = known.get(now.name)?.element ?? /** @type {HTMLElement} */ (find('article', template.content).cloneNode(true));
    const card = known.get(now.name) ?? { element, history: [], health: 'idle', errors: 0 };
    cards.set(now.name, card);
    draw(card, now, bounds);
  }

  // Errors in tenths, so that cards do not trade places over noise.
  const order = Object.keys(healths);
  const sorted = [...cards.values()].sort(
    (a, b) => order.indexOf(a.health) - order.indexOf(b.health) || Math.round(10 * b.errors) - Math.round(10 * a.errors),
  );
  const list = find('#cards');
  if (list.children.length !== sorted.length || sorted.some((card, i) => list.children[i] !== card.element)) {
    list.replaceChildren(...sorted.map((card) => card.element));
  }
  const tally = order.map((health) => ({ health, count: sorted.filter((card) => card.health === health).length }));
  const summary = tally.filter(({ count }) => count > 0).map(({ health, count }) => `${count} ${health}`).join(', ');
  find('#summary').textContent = summary ? `${summary}. Errors (fallbacks too) and latency are over ${recentSeconds} s.` : 'No pipeline is registered.';
  applyFilter();
}

/** @param {Date | undefined} lastHeard */
async function poll(lastHeard) {
  let isLost = false;
  try {
    const response = await fetch('snapshot.json', { signal: AbortSignal.timeout(3000) });
    show(await response.json());
  } catch {
    isLost = true;
  }
  const since = lastHeard ? `These figures are from ${lastHeard.toLocaleTimeString()}. ` : '';
  Object.assign(find('#lost'), { hidden: !isLost, textContent: isLost ? `✖ Lost the server. ${since}Trying again…` : '' });
  document.body.classList.toggle('stale', isLost);
  setTimeout(poll, 1000, isLost ? lastHeard : new Date());
}

filter.addEventListener('input', applyFilter);
poll(undefined);
