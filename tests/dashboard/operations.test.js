// What an operator meets: the dashboard in a real browser, the metrics in promtool, and the demo service.
// BUILD names a build folder, and PROMTOOL the program. With SCREENSHOTS, pictures are saved in that folder.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

const { BUILD, PROMTOOL, SCREENSHOTS } = process.env;
const inRepository = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const options = { timeout: 90_000 };

function start(t, program, ...args) {
  const child = spawn(path.join(BUILD, program), args, { stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => child.kill('SIGKILL'));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function lineAfter(prefix) {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value.startsWith(prefix)) return line.value.slice(prefix.length).trim();
    }
    throw new Error(`${program} ended without saying ${prefix}`);
  }
  return { child, lineAfter };
}

async function browse(t, address) {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: ['--disable-background-networking', '--disable-quic'] });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('request', (request) => request.url().startsWith(address) || problems.push(request.url()));
  await page.goto(address);
  return { page, problems };
}

const picture = (page, name) => SCREENSHOTS && page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`) });

const markup = `<img src=x onerror="document.title='hacked'">`;

/** Saves a picture in light and in dark. */
async function pictures(page, name) {
  for (const colorScheme of SCREENSHOTS ? ['dark', 'light'] : []) {
    await page.emulateMedia({ colorScheme });
    await picture(page, `${name}-${colorScheme}`);
  }
}

test('the dashboard with 200 pipelines', options, async (t) => {
  const { child, lineAfter } = start(t, 'tests/optional/many_pipelines');
  const address = await lineAfter('dashboard:');
  const { page, problems } = await browse(t, address);
  const card = (name) => page.locator('#cards article', { has: page.getByRole('link', { name, exact: true }) });
  const figure = (name, label) => card(name).locator('dl div', { hasText: label }).locator('dd').textContent();
  const hasOverflow = () => page.evaluate('document.documentElement.scrollWidth > innerWidth');

  await t.test('is complete at once, sickest first', async () => {
    await page.locator('#cards article').first().waitFor();
    assert.match(await page.locator('#summary').textContent(), /^1 misused, 2 open, 2 failing, 4 degraded, 20 healthy, 171 idle/);
    assert.match(await page.title(), /^⚠ 1 misused, 2 open/);
    assert.match(await page.locator('#cards article').first().textContent(), /x-misused✖ MISUSED[^]*needs a key/);
    assert.ok(Number(await figure('service-0', 'calls/s')) > 10);
    assert.match(await figure('service-0', 'p50'), /^1[012]\d ms$/);
    await pictures(page, 'cards');
  });

  await t.test('says on the card what is sick, since when, why, and what callers get', async () => {
    assert.match(await card('z-down').textContent(), /Connection reset by peer; circuit_breaker opened \(consecutive failures\)Since [^]*1 failed, \d+ refused[^]*next trial in 60 min/);
    assert.match(await card('w-failing').textContent(), /FAILINGConnection reset by peerSince/);
    assert.match(await card('r-limited').textContent(), /DEGRADED[^]*\d+ refused/);
    assert.match(await card('u-recovered').textContent(), /Earlier: Connection reset by peer; circuit_breaker opened[^]*for [12] s; ended \d+ s ago/);
    assert.match(await card('s-observed').textContent(), /healthy[^]*observing only/);
    assert.match(await card('t-replicas').textContent(), /10\.0\.0\.2:80: (ejected|avoided)/);
    assert.equal(await figure('v-covered', 'real answers'), '0%');
    assert.match(await figure('s-observed', 'retries'), /^\+2\d%$/);
    assert.match(await page.locator('#refused').textContent(), /settings were refused[^]*:1: .*limit/);
  });

  await t.test('keeps text selected while it updates', async () => {
    await card('z-down').locator('.when').selectText();
    const selected = await page.evaluate('String(getSelection())');
    const before = await card('w-failing').locator('.when').textContent();
    await card('w-failing').locator('.when').filter({ hasNotText: before }).waitFor();
    assert.match(selected, /^Since/);
    assert.equal(await page.evaluate('String(getSelection())'), selected);
    await page.evaluate('getSelection().empty()');
  });

  await t.test('filters, and opens a card by keyboard at an address of its own', async () => {
    await page.fill('#filter', 'no such');
    await page.getByText("No pipeline's name contains “no such”.").waitFor();
    await page.fill('#filter', '<IMG');
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.locator('#detail h2').waitFor();
    await page.reload();
    const section = (title) => page.locator('#detail section', { has: page.getByRole('heading', { name: title }) }).textContent();
    assert.ok((await section('Open keys')).includes(`${markup}open (consecutive failures), next trial in`));
    assert.match(await section('Events'), /Connection reset by peerkeyed\[<img[^]*closed -> open/);
    assert.match(await section('Calls a second'), /0\/s60 s ago[^]*now/);
    assert.equal(await page.locator('img').count(), 0);
    await page.goto(`${address}#/t-replicas`);
    assert.match(await section('Replicas'), /10\.0\.0\.1:80serving/);
    assert.match(await section('Policies'), /retry3 attempts/);
    await pictures(page, 'detail');
    await page.goto(`${address}#/nothing`);
    await page.getByText('There is no pipeline named “nothing”.').waitFor();
  });

  await t.test('fits a phone, with nothing cut off', async () => {
    await page.setViewportSize({ width: 320, height: 900 });
    for (const [view, shown] of [[`#/${encodeURIComponent(markup)}`, '#detail h2'], ['#', '#cards article']]) {
      await page.goto(`${address}${view}`);
      await page.locator(shown).first().waitFor();
      assert.equal(await hasOverflow(), false);
      assert.equal(await page.evaluate("[...document.querySelectorAll('main p, main li')].some((each) => each.scrollWidth > each.clientWidth + 1)"), false);
      await pictures(page, view === '#' ? 'phone-cards' : 'phone-detail');
    }
  });

  await t.test('says when the server is lost, and when it has restarted', async () => {
    child.kill('SIGKILL');
    await page.locator('#lost', { hasText: 'Lost the server' }).waitFor();
    assert.match(await page.title(), /server lost/);
    await pictures(page, 'lost');
    start(t, 'tests/optional/many_pipelines', new URL(address).port);
    await page.locator('#restarted', { hasText: 'its history begins again' }).waitFor();
    await page.locator('#lost').waitFor({ state: 'hidden' });
    assert.doesNotMatch((await page.locator('dd').allTextContents()).join(), /-\d|NaN/);
  });
  assert.deepEqual(problems, []);
});

test('promtool accepts the metrics and the alert rules, which use only metrics that exist', options, async (t) => {
  const { lineAfter } = start(t, 'tests/optional/many_pipelines');
  const input = await (await fetch(`${await lineAfter('dashboard:')}metrics`)).text();
  execFileSync(PROMTOOL, ['check', 'metrics'], { input });
  execFileSync(PROMTOOL, ['check', 'rules', inRepository('examples/alerts.yml')]);
  execFileSync(PROMTOOL, ['test', 'rules', inRepository('tests/dashboard/alerts_test.yml')]);
  const series = input.split('\n').filter((line) => line.startsWith('breakwater_')).map((line) => line.replace(/ \S+$/, ''));
  assert.equal(new Set(series).size, series.length);
  for (const name of fs.readFileSync(inRepository('examples/alerts.yml'), 'utf8').match(/breakwater_\w+/g)) {
    // This server is in no fleet.
    assert.ok(name === 'breakwater_fleet_connected' || input.includes(`\n# TYPE ${name} `), name);
  }
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  test(`the demo service answers, reloads on SIGHUP and ends on ${signal}`, options, async (t) => {
    const file = path.join(os.tmpdir(), `breakwater-${process.pid}.toml`);
    const original = fs.readFileSync(inRepository('examples/gateway/pipelines.toml'), 'utf8');
    fs.writeFileSync(file, original);
    t.after(() => fs.rmSync(file));
    const { child, lineAfter } = start(t, 'examples/gateway_serve', '--port', '0', '--admin-port', '0', '--settings', file);
    const product = await (await fetch(await lineAfter('gateway:'))).json();
    assert.deepEqual(Object.keys(product), ['id', 'price', 'stock', 'reviews']);
    const dashboard = await lineAfter('dashboard:');
    const permits = async () => (await (await fetch(`${dashboard}metrics`)).text()).match(/permits_limit\{pipeline="stock".* (\d+)/)[1];

    fs.writeFileSync(file, original.replace('max_concurrent = 16', 'max_concurrent = 0'));
    child.kill('SIGHUP');
    assert.match(await lineAfter('settings unchanged:'), /max_concurrent is 0/);
    assert.equal(await permits(), '16');
    fs.writeFileSync(file, original.replace('max_concurrent = 16', 'max_concurrent = 24'));
    child.kill('SIGHUP');
    await lineAfter('settings reloaded');
    assert.equal(await permits(), '24');

    const exit = once(child, 'exit');
    child.kill(signal);
    assert.equal(await lineAfter('drained;'), '0 calls were cancelled');
    assert.deepEqual(await exit, [0, null]);
  });
}
