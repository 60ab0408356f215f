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

test('the dashboard with 200 pipelines', options, async (t) => {
  const { child, lineAfter } = start(t, 'tests/optional/many_pipelines');
  const { page, problems } = await browse(t, await lineAfter('dashboard:'));
  await page.locator('#summary', { hasText: '1 open, 2 degraded, 20 healthy, 177 idle' }).waitFor();
  await picture(page, 'many');

  const markup = `<img src=x onerror="document.title='hacked'">`;
  assert.deepEqual((await page.locator('h2').allTextContents()).slice(0, 3), ['z-down', markup, 'y-flaky']);
  const sickest = await page.locator('article').first().textContent();
  assert.match(sickest, /OPEN[^]*open \(consecutive failures\), next trial in 60 min[^]*100%[^]*bulkhead 0 of 64[^]*refused a call/);
  assert.ok((await page.locator('article').nth(1).locator('.events').textContent()).includes(`keyed[${markup}]`));
  assert.equal(await page.locator('img').count(), 0);
  assert.match(await page.locator('article').nth(2).locator('.p50').textContent(), /^[1-9]\d ms$/);

  await page.fill('#filter', 'Service-19');
  assert.equal(await page.locator('article:visible').count(), 8);
  await page.fill('#filter', '');
  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);

  child.kill('SIGSTOP');
  await page.locator('#lost', { hasText: 'Lost the server' }).waitFor();
  await picture(page, 'lost');
  child.kill('SIGCONT');
  await page.locator('#lost').waitFor({ state: 'hidden' });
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
    assert.ok(input.includes(`\n${name}{`), name);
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
