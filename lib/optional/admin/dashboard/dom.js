// Whatever the server sends is set as text, never as markup.

const svgTags = new Set(['svg', 'path', 'line', 'rect']);

/** @typedef {Node | string | false | undefined} Child */

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function make(tag, attributes = {}, ...children) {
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** Whether the user has selected text in `node`, perhaps to copy it. @param {Node} node */
export function isSelected(node) {
  const selection = getSelection();
  return Boolean(selection && !selection.isCollapsed && selection.containsNode(node, true));
}

/** Makes `shown` look like `wanted`. Nodes stay in place, so the focus stays, and selected text is not touched.
 * @param {Node} shown @param {Node} wanted */
export function update(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof Element && wanted instanceof Element) || shown.nodeName !== wanted.nodeName) {
    if (!isSelected(shown)) shown.parentNode?.replaceChild(wanted, shown);
    return;
  }
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  updateChildren(shown, [...wanted.childNodes]);
}

/** @param {Element} parent @param {Node[]} wanted */
export function updateChildren(parent, wanted) {
  const shown = [...parent.childNodes];
  for (const [i, child] of wanted.entries()) {
    if (i < shown.length) update(shown[i], child);
    else parent.append(child);
  }
  for (const extra of shown.slice(wanted.length)) if (!isSelected(extra)) extra.remove();
}

/** Shows `text`, or hides the element if there is none. @param {string} selector @param {string} text */
export function say(selector, text) {
  find(selector).hidden = !text;
  updateChildren(find(selector), [new Text(text)]);
}
