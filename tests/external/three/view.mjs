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
  const read = () => page.evaluate(async () => {
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    const text = (id) => document.getElementById(id).textContent;
    return { draws: Number(text('draws')), triangles: Number(text('triangles').replace(',', '')),
      eye: text('eye').split(' ').map(Number), status: text('status') };
  });

  await page.goto(url);
  await page.waitForFunction(() => !document.getElementById('status').textContent.startsWith('Loading'));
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
  await page.waitForFunction(() => parseFloat(document.getElementById('eye').textContent) > 7.2);
  await page.waitForTimeout(500);
  shown.atWall = await read();
  await page.keyboard.press('f');
  await page.waitForFunction(() => document.getElementById('status').textContent);
  await page.keyboard.up('w');
  shown.flown = await read();
  console.log(JSON.stringify(shown));
} finally {
  await browser.close();
}
