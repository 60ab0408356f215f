// Numbers and times, as a person reads them.

/** @param {number} value */
export const rounded = (value) => (value < 10 && value > 0 && !Number.isInteger(value) ? value.toFixed(1) : Math.round(value).toLocaleString('en'));

/** Never rounds a few calls to 0%, or nearly all to 100%. @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.001) return '< 0.1%';
  return share < 1 && share > 0.99 ? `${(Math.floor(1000 * share) / 10).toFixed(1)}%` : `${rounded(100 * share)}%`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds >= 7200) return `${rounded(seconds / 3600)} h`;
  if (seconds >= 120) return `${rounded(seconds / 60)} min`;
  if (seconds >= 1) return `${rounded(seconds)} s`;
  return seconds >= 0.0001 ? `${rounded(seconds * 1000)} ms` : '< 0.1 ms';
}

/** @param {number} seconds */
export const ago = (seconds) => (seconds < 1 ? 'now' : `${span(Math.floor(seconds))} ago`);

/** The time of day, with the date if it is long ago. @param {number} now @param {number} secondsAgo */
export function clock(now, secondsAgo) {
  const then = new Date(1000 * (now - secondsAgo));
  return secondsAgo > 12 * 3600 ? then.toLocaleString() : then.toLocaleTimeString();
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
