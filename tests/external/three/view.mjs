// node view.mjs CHROMIUM NODE_MODULES
// Uses the page of `drawless view` as a person would. Each line of input is a step in JavaScript, and is answered with JSON.

import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';

const [executablePath, modules] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(resolve(modules, 'playwright-core'));
const browser = await chromium.launch({ executablePath, args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader'] });
let page, errors;

const until = (condition, value) => page.waitForFunction(condition, value, { polling: 50, timeout: 120_000 });

async function open(url, options = { viewport: { width: 640, height: 360 } }) {
  await page?.close();
  [page, errors] = [await browser.newPage(options), []];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  // The page gets its frames from `read`, each a quarter of a second, however fast the machine is.
  await page.addInitScript(() => {
    Object.assign(window, { waiting: [], time: 0, requestAnimationFrame: (draw) => window.waiting.push(draw) });
  });
  await page.goto(url);
  await until(() => document.getElementById('name').textContent && (!document.getElementById('restart').disabled
    || document.getElementById('fault').textContent));
}

function says(id, text) {
  return until(([id, text]) => document.getElementById(id).textContent.includes(text), [id, text]);
}

async function click(id) {
  await page.evaluate((id) => document.getElementById(id).scrollIntoView({ block: 'nearest' }), id); // in a low window
  const { x, y, width, height } = await page.locator(`#${id}`).boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
}

// Puts a finger down and drags it. It stays there until `lift`.
async function drag(x, y, right, down) {
  page.fingers ??= await page.context().newCDPSession(page);
  await page.fingers.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x, y }] });
  await page.fingers.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [{ x: x + right, y: y + down }] });
  await page.screenshot({ clip: { x: 0, y: 0, width: 1, height: 1 } }); // moves arrive with the browser's next frame
}

function lift() {
  return page.fingers.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
}

// The picture is the canvas in its last frame that was drawn, at 64 by 36 pixels.
async function read(frames) {
  const shown = await page.evaluate((frames) => {
    const text = (id) => document.getElementById(id).textContent.trim();
    const small = new OffscreenCanvas(64, 36).getContext('2d');
    dispatchEvent(new Event('resize'));
    for (let frame = 0; frame < frames; frame++) {
      window.time += 250;
      for (const draw of window.waiting.splice(0)) draw(window.time);
    }
    small.drawImage(document.querySelector('canvas'), 0, 0, 64, 36);
    return { draws: Number(text('draws')), triangles: Number(text('triangles').replace(',', '')),
      eye: text('eye').split(' ').map(Number), status: text('status'), notice: text('notice'), fault: text('fault'),
      hasViews: !document.getElementById('worst').hidden, picture: [...small.getImageData(0, 0, 64, 36).data] };
  }, frames);
  return { ...shown, errors };
}

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [step, frames] = JSON.parse(line);
    await eval(`(async () => { ${step} })()`);
    console.log(JSON.stringify(await read(frames)));
  }
} finally {
  await browser.close();
}
