// Reads a level's side data. It lies in the GLB, as the extension DRAWLESS_files, or for an older level in files beside it.

import { LoaderUtils } from 'three';

const SIDE_FILES = { lightmaps: '.lightmaps.json', collision: '.collision.json', visibility: '.visibility.bin' };

const _opened = new Map(); // by a GLB's address, a weak reference to the promise of its files

class LevelFiles {
  // `json` is the GLB's, and `viewAt` resolves to the bytes of one of its buffer views.
  constructor(url, loader, json, viewAt) {
    Object.assign(this, { url, loader, viewAt, digests: json.asset.extras ?? {} });
    this.inside = new Map(json.extensions?.DRAWLESS_files?.files.map(({ name, bufferView }) => [name, bufferView]));
  }

  has(name) {
    return /^[0-9a-f]{64}$/.test(this.digests[name]);
  }

  // Resolves to an ArrayBuffer, or to null if the level has no such data.
  async bytes(name) {
    if (this.inside.has(name)) return this.viewAt(this.inside.get(name));
    if (!this.has(name)) return null;
    const address = addressOf(this.url, this.loader);
    address.pathname = address.pathname.replace(/\.glb$/i, '') + SIDE_FILES[name];
    const bytes = await fetched(address.href, this.loader);
    // The digest of the lightmaps covers their images too. A page with no HTTPS has no `subtle`.
    const digest = name === 'lightmaps' ? null : await globalThis.crypto?.subtle?.digest('SHA-256', bytes);
    if (digest && Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('') !== this.digests[name]) {
      throw new Error(`${address} is not the file that was exported with the level`);
    }
    return bytes;
  }

  async json(name) {
    const bytes = await this.bytes(name);
    return bytes && JSON.parse(new TextDecoder().decode(bytes));
  }

  // Resolves to the texture that a loader of this class makes of the image at a path from the GLB.
  async image(path, Loader) {
    const { manager, crossOrigin, withCredentials, requestHeader } = this.loader;
    const loader = Object.assign(new Loader(manager), { crossOrigin, withCredentials, requestHeader });
    if (!this.inside.has(path)) return loader.loadAsync(urlBeside(this.url, this.loader, path.split('/').map(encodeURIComponent).join('/')));
    const url = URL.createObjectURL(new Blob([await this.viewAt(this.inside.get(path))]));
    return loader.loadAsync(url).finally(() => URL.revokeObjectURL(url));
  }
}

// Resolves to the files of a GLB that is being parsed. While that promise is held, `filesOf` does not fetch the GLB again.
export function filesOfParsed(url, loader, parsing) {
  const files = parsing.then(({ parser }) => new LevelFiles(url, loader, parser.json, (index) => parser.getDependency('bufferView', index)));
  _opened.set(LoaderUtils.resolveURL(String(url), loader.path), new WeakRef(files));
  return files;
}

// Resolves to the files of the GLB at a URL, and never parses it.
export async function filesOf(url, loader) {
  const opened = await _opened.get(LoaderUtils.resolveURL(String(url), loader.path))?.deref()?.catch(() => null);
  if (opened) return opened;
  const glb = await fetched(addressOf(url, loader).href, loader);
  const start = new TextDecoder().decode(glb.slice(0, 4)) === 'glTF' ? 28 + new DataView(glb).getUint32(12, true) : 0;
  if (!start) throw new Error(`Drawless: ${url} is no GLB file.`);
  const json = JSON.parse(new TextDecoder().decode(glb.slice(20, start - 8)));
  return new LevelFiles(url, loader, json, async (index) => {
    const { byteOffset = 0, byteLength } = json.bufferViews[index];
    return glb.slice(start + byteOffset, start + byteOffset + byteLength);
  });
}

// Returns the URL of a file at an encoded path from the GLB, or from the loader's resource path if it has one.
export function urlBeside(url, loader, path) {
  return new URL(path, loader.resourcePath ? new URL(loader.resourcePath, pageAddress()) : addressOf(url, loader)).href;
}

function addressOf(url, loader) {
  return new URL(LoaderUtils.resolveURL(String(url), loader.path), pageAddress());
}

function pageAddress() {
  return globalThis.document?.baseURI ?? globalThis.location?.href;
}

// Resolves to a file's bytes. three.js's FileLoader would fail under Node.js, where a game's server may load the colliders.
async function fetched(url, { manager, requestHeader, withCredentials }) {
  const response = await fetch(manager.resolveURL(url), { headers: requestHeader, credentials: withCredentials ? 'include' : 'same-origin' });
  if (!response.ok) throw new Error(`Drawless: ${url} could not be loaded (${response.status}).`);
  return response.arrayBuffer();
}
