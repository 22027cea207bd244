// Replaces a level's small images by the full ones: first those that are seen from the camera's place, and one a frame.

import { Texture, Vector3 } from 'three';
import { keepCoverage } from './cutouts.js';

const FETCHES_AT_ONCE = 4;
const LONGEST_FRAME = 100; // milliseconds; a hidden tab has no frames

export class ImageStream {
  #uploads = Promise.resolve();

  // `urlOf` gives the URL of a path from the GLB. `camera` and `renderer` may be missing.
  constructor({ scene, parser }, { images, places }, urlOf, camera, renderer) {
    Object.assign(this, { scene, parser, images, places, urlOf, camera, renderer });
    this.waiting = new Set(images.keys());
    this.isStopped = false;
  }

  // Resolves when every image has arrived or failed.
  async run() {
    await nextFrame(); // by then the game has placed its camera
    await Promise.all(Array.from({ length: FETCHES_AT_ONCE }, async () => {
      while (this.waiting.size) {
        const entry = this.images[this.#takeNext()];
        await this.#replace(entry).catch((error) => {
          if (!this.isStopped) console.warn(`Drawless: ${entry.uri} could not be loaded, so its small image stays.`, error);
        });
      }
    }));
  }

  stop() {
    this.isStopped = true;
    this.waiting.clear();
    this.parser.textureLoader.abort?.();
  }

  #takeNext() {
    let order = this.places;
    if (this.camera?.isObject3D) {
      const eye = this.scene.worldToLocal(this.camera.getWorldPosition(new Vector3())), place = new Vector3();
      const distance = (each) => place.fromArray(each.eye).distanceToSquared(eye);
      order = [...order].sort((first, second) => distance(first) - distance(second));
    }
    const next = [...order.flatMap((place) => place.images), ...this.waiting].find((number) => this.waiting.has(number));
    this.waiting.delete(next);
    return next;
  }

  async #replace({ image, uri }) {
    const { parser } = this;
    const loaded = await (uri.endsWith('.ktx2') ? parser.options.ktx2Loader : parser.textureLoader).loadAsync(this.urlOf(uri));
    const full = loaded.isTexture ? loaded : new Texture(loaded);
    const showsImage = (texture) => [texture, ...Object.values(texture.extensions ?? {})].some(({ source }) => source === image);
    const small = await Promise.all(parser.json.textures.flatMap(
      (texture, index) => (showsImage(texture) ? parser.getDependency('texture', index) : [])));
    const turn = this.#uploads.then(nextFrame);
    this.#uploads = turn;
    await turn;
    if (!this.isStopped) this.#swap(small.filter(Boolean), full);
  }

  // The textures change in place, so that cloned materials and scenes follow.
  #swap(small, full) {
    const sources = new Set(small.map((texture) => texture.source)), materials = new Set();
    this.scene.traverse(({ material }) => [material ?? []].flat().forEach((each) => materials.add(each)));
    const shown = new Set([...materials].flatMap(Object.values).filter((value) => value?.isTexture && sources.has(value.source)));
    for (const texture of new Set([...small, ...shown])) {
      texture.dispose(); // the GPU's storage has the old size
      if (!texture.isCompressedTexture && texture.mipmaps.length) Object.assign(texture, { mipmaps: [], generateMipmaps: true });
      if (full.isCompressedTexture) {
        const { mipmaps, format, type } = full;
        Object.assign(Object.setPrototypeOf(texture, Object.getPrototypeOf(full)),
          { isCompressedTexture: true, generateMipmaps: false, mipmaps, format, type });
      }
      Object.assign(texture, { source: full.source, needsUpdate: true });
    }
    keepCoverage([...materials].filter(({ map }) => shown.has(map)), this.parser.json.asset);
    for (const texture of shown) this.renderer?.initTexture(texture); // now, and not when many come into view together
  }
}

function nextFrame() {
  return new Promise((resolve) => {
    globalThis.requestAnimationFrame?.(resolve);
    setTimeout(resolve, LONGEST_FRAME);
  });
}
