// node run.mjs CHROMIUM NODE_MODULES FOLDER [MODULE.]FUNCTION [PACKAGE [BUILD]] < ARGUMENT.json
// Calls a function of MODULE.js, or of page.js, in headless Chromium, with FOLDER served on loopback, and prints its answer as JSON.
// PACKAGE is the copy of three.js, and BUILD the one of its builds that is imported as `three`: `module` or `webgpu`.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const [executablePath, modules, folder, name, three = 'three', build = 'module'] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(resolve(modules, 'playwright-core'));
const roots = { three: join(modules, three), page: fileURLToPath(new URL('.', import.meta.url)), files: folder };
const imports = { three: `/three/build/three.${build}.js`, 'three/addons/': '/three/examples/jsm/' };

const server = createServer(async (request, response) => {
  const [, root, ...path] = new URL(request.url, 'http://localhost').pathname.split('/').map(decodeURIComponent);
  if (!roots[root]) return response.end(`<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>`);
  if (path.at(-1).endsWith('.js')) response.setHeader('Content-Type', 'text/javascript');
  response.end(await readFile(join(roots[root], ...path)).catch(() => { response.statusCode = 404; }));
}).listen(0, '127.0.0.1');
await once(server, 'listening');

const browser = await chromium.launch({
  executablePath, args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--enable-precise-memory-info',
    ...(build === 'webgpu' ? ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'] : [])] });
try {
  const page = await browser.newPage();
  const errors = [];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  const answer = await page.evaluate(async ([[name, module = 'page'], argument]) => (await import(`/page/${module}.js`))[name](argument),
    [name.split('.').reverse(), JSON.parse(readFileSync(0, 'utf8'))]);
  if (errors.length) throw new Error(errors.join('\n'));
  console.log(JSON.stringify(answer));
} finally {
  await browser.close();
  server.close();
}
