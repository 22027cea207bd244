// Provides what a level's textures need besides GLTFLoader: a loader for KTX2, and the images that are streamed.

import { LazyKtx2Loader } from './ktx2.js';
import { ImageStream } from './streaming.js';

const _renderers = new WeakMap(); // by GLTFLoader, which several levels may share

export class LevelTextures {
  #stream = null;

  // Call it before the loader parses the level. `urlOf` gives the URL of an encoded path from the GLB.
  constructor(loader, renderer, urlOf) {
    Object.assign(this, { renderer, urlOf });
    if (!_renderers.has(loader)) {
      loader.register((parser) => {
        parser.options.ktx2Loader ??= new LazyKtx2Loader(parser, _renderers.get(loader));
        return { name: 'DRAWLESS_ktx2' };
      });
    }
    _renderers.set(loader, renderer);
  }

  // Resolves when all that is streamed has arrived or failed.
  async stream(gltf, camera) {
    const table = gltf.asset.extras?.streamed_images, { ktx2Loader } = gltf.parser.options;
    if (table?.images) await (this.#stream = new ImageStream(gltf, table, this.urlOf, camera, this.renderer)).run();
    if (ktx2Loader instanceof LazyKtx2Loader) ktx2Loader.dispose();
  }

  dispose() {
    this.#stream?.stop();
  }
}
