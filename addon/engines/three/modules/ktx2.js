// Opens KTX2 images with no set-up. three.js's loader for them is imported only when a level has one.

import { FileLoader, LoadingManager } from 'three';

const TRANSCODER_FILES = ['basis_transcoder.js', 'basis_transcoder.wasm'];

// Stands in for a KTX2Loader. `renderer` may be null.
export class LazyKtx2Loader {
  #ready = null;

  constructor(parser, renderer) {
    Object.assign(this, { parser, renderer });
  }

  load(url, onLoad, onProgress, onError) {
    this.loadAsync(url).then(onLoad, onError);
  }

  async loadAsync(url) {
    const [loader, bytes] = await Promise.all([this.#ready ??= this.#start(), this.#fetched(url)]);
    return new Promise((resolve, reject) => { loader.parse(bytes, resolve, reject); });
  }

  // Ends the workers. A later image starts them again.
  dispose() {
    this.#ready?.then((loader) => loader.dispose(), () => {});
    this.#ready = null;
  }

  async #start() {
    const [{ KTX2Loader }, urls] = await Promise.all([
      import('three/addons/loaders/KTX2Loader.js'), this.#transcoder().catch(() => null)]);
    // Without the level's own transcoder, a recent three.js finds the one in its package.
    const loader = urls ? new KTX2Loader(new LoadingManager().setURLModifier((url) => urls[Number(url.endsWith('.wasm'))]))
      : new KTX2Loader();
    withRenderer(this.renderer, (renderer) => loader.detectSupport(renderer));
    await loader.init().finally(() => urls?.forEach((url) => URL.revokeObjectURL(url)));
    return loader;
  }

  // Resolves to blob URLs of the transcoder's files, which lie in the level's folder of textures.
  async #transcoder() {
    const { json, options } = this.parser, folder = json.asset.extras?.transcoder;
    if (!/^[\w%.~-]+\.textures\/$/.test(folder)) return null;
    const files = await Promise.all(TRANSCODER_FILES.map((name) => this.#fetched(options.path + folder + name)));
    const isWasm = new TextDecoder().decode(files[1].slice(0, 4)) === '\0asm'; // and not a server's index.html
    return isWasm ? files.map((file) => URL.createObjectURL(new Blob([file]))) : null;
  }

  #fetched(url) {
    const { manager, requestHeader, crossOrigin } = this.parser.options;
    return new FileLoader(manager).setRequestHeader(requestHeader).setWithCredentials(crossOrigin === 'use-credentials')
      .setResponseType('arraybuffer').loadAsync(url);
  }
}

// Calls `use` with the renderer. If there is none, a short-lived context tells which formats the GPU reads.
function withRenderer(renderer, use) {
  const gl = renderer ? null : (globalThis.document?.createElement('canvas') ?? new OffscreenCanvas(1, 1)).getContext('webgl2');
  const extension = (name) => gl?.getExtension(name);
  use(renderer ?? { extensions: { has: (name) => Boolean(extension(name)), get: extension } });
  extension('WEBGL_lose_context')?.loseContext();
}
