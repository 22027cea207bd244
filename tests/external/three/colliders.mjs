// Arguments: a folder with drawless.js and level.glb, then the X of each ray to cast down. Prints the heights hit.

import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { pathToFileURL } from 'node:url';

const [folder, ...xs] = process.argv.slice(2);
const { Raycaster, Vector3 } = await import(pathToFileURL(`${folder}/node_modules/three/build/three.module.js`));
const { loadColliders } = await import(pathToFileURL(`${folder}/drawless.js`));
const server = createServer(async ({ url }, response) => response.end(await readFile(folder + url)));
await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
const colliders = await loadColliders(`http://127.0.0.1:${server.address().port}/level.glb`);
console.log(JSON.stringify(xs.map((x) => new Raycaster(new Vector3(Number(x), 5, 0.1), new Vector3(0, -1, 0))
  .intersectObject(colliders)[0]?.point.y ?? null)));
server.close();
