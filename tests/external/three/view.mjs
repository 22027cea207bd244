// node view.mjs CHROMIUM NODE_MODULES URL
// Uses the page of `drawless view` with keys and mouse, and prints what it shows after each step as JSON.

import { createRequire } from 'node:module';
import { resolve } from 'node:path';

const [executablePath, modules, url] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(resolve(modules, 'playwright-core'));
const browser = await chromium.launch({ executablePath, args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader'] });
try {
  const page = await browser.newPage({ viewport: { width: 480, height: 400 } });
  const shown = { errors: [] };
  page.on('pageerror', (error) => shown.errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && shown.errors.push(message.text()));
  // The page gets its frames from `read`, each a quarter of a second, however fast the machine is.
  await page.addInitScript(() => {
    Object.assign(window, { waiting: [], time: 0, requestAnimationFrame: (draw) => window.waiting.push(draw) });
  });
  const read = (frames = 2) => page.evaluate((frames) => {
    for (let frame = 0; frame < frames; frame++) {
      window.time += 250;
      for (const draw of window.waiting.splice(0)) draw(window.time);
    }
    const text = (id) => document.getElementById(id).textContent;
    return { draws: Number(text('draws')), triangles: Number(text('triangles').replace(',', '')),
      eye: text('eye').split(' ').map(Number), status: text('status') };
  }, frames);

  await page.goto(url);
  await page.waitForFunction(() => window.waiting.length, null, { polling: 100, timeout: 120_000 });
  shown.start = await read();
  await page.getByLabel('Visibility').uncheck();
  shown.unhidden = await read();
  await page.keyboard.press('v');
  shown.hidden = await read();
  const strip = () => page.screenshot({ clip: { x: 280, y: 200, width: 200, height: 50 } });
  const ahead = await strip();
  await page.mouse.move(300, 200);
  await page.mouse.down();
  await page.mouse.move(470, 200);
  await read();
  shown.turned = !ahead.equals(await strip());
  await page.mouse.move(300, 200);
  await page.keyboard.down('w');
  shown.atWall = await read(10);
  await page.keyboard.press('f');
  shown.flown = await read(3);
  console.log(JSON.stringify(shown));
} finally {
  await browser.close();
}
