// Runs in Chromium: what each level's textures cost, and how its pictures differ from the first level's.

import * as THREE from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

// Counts the bytes that reach WebGL. Every block format that three.js picks here takes a byte a texel.
export function countTextures(gl) {
  const held = new Map();
  gl.texStorage2D = (target, levels, format, width, height) => {
    const texels = Array.from({ length: levels }, (_, level) => Math.max(width >> level, 1) * Math.max(height >> level, 1));
    const size = { [gl.RGBA8]: 4, [gl.SRGB8_ALPHA8]: 4, [gl.RGBA16F]: 8 }[format] ?? (format > 0x83F0 && format !== gl.RG16F ? 1 : 0);
    held.set(gl.getParameter(gl.TEXTURE_BINDING_2D), size * texels.reduce((sum, each) => sum + each));
    WebGL2RenderingContext.prototype.texStorage2D.call(gl, target, levels, format, width, height);
  };
  gl.deleteTexture = (texture) => held.delete(texture) && WebGL2RenderingContext.prototype.deleteTexture.call(gl, texture);
  return () => [...held.values()].reduce((sum, size) => sum + size, 0);
}

export function fetchedFiles() {
  return performance.getEntriesByType('resource').map(({ name }) => decodeURIComponent(new URL(name).pathname))
    .filter((path) => path.startsWith('/files/') && !path.endsWith('/drawless.js')).map((path) => path.slice('/files/'.length));
}

export function decibels(pictures, references) {
  return pictures.map((picture, number) => {
    const sum = picture.reduce((total, value, at) => total + (value - references[number][at]) ** 2, 0);
    return Math.min(60, 10 * Math.log10(255 ** 2 * picture.length * 0.75 / sum));
  });
}

// A level with a `helper` loads through that. The camera is at the first view while it streams.
export async function compare({ levels, views, size: [width, height] }) {
  const results = [], warnings = [];
  console.warn = (message) => warnings.push(String(message));
  performance.setResourceTimingBufferSize(1e4);
  let references;
  for (const { url, helper, withoutRenderer, disposesEarly } of levels) {
    const renderer = new THREE.WebGLRenderer(), camera = new THREE.PerspectiveCamera(70, width / height, 0.1, 500);
    const gl = renderer.getContext(), textureBytes = countTextures(gl);
    renderer.setSize(width, height);
    performance.clearResourceTimings();
    const level = await (helper ? (await import(helper)).loadLevel(url, camera, withoutRenderer ? {} : { renderer })
      : new GLTFLoader().loadAsync(url));
    const first = fetchedFiles(), sun = new THREE.DirectionalLight(0xffffff, 1.5);
    sun.position.set(1, 2, 3);
    const scene = new THREE.Scene().add(level.scene, sun, new THREE.HemisphereLight(0xffffff, 0x505050, 1.5));
    const look = ({ eye, target }) => {
      camera.position.fromArray(eye);
      camera.lookAt(...target);
      renderer.render(scene, camera);
      const pixels = new Uint8Array(4 * width * height);
      gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
      return pixels;
    };
    const early = look(views[0]);
    if (disposesEarly) level.dispose();
    await level.loaded;
    const pictures = views.map(look), textures = textureBytes();
    references ??= pictures;
    level.dispose?.();
    results.push({ first, files: fetchedFiles(), textures, left: textureBytes(), glError: gl.getError(),
      early: decibels([early], references)[0], psnr: decibels(pictures, references), warnings: warnings.splice(0) });
    renderer.dispose();
    renderer.forceContextLoss();
  }
  return results;
}

// In either renderer: the decibels of a streamed level against a plain one, before and after its images arrive.
export async function sharpening({ plain, streamed, helper, view: { eye, target } }) {
  const SIZE = 192, isWebGPU = 'WebGPURenderer' in THREE, { loadLevel } = await import(helper);
  const renderer = isWebGPU ? await new THREE.WebGPURenderer().init() : new THREE.WebGLRenderer();
  const picture = new THREE[isWebGPU ? 'RenderTarget' : 'WebGLRenderTarget'](SIZE, SIZE);
  const camera = new THREE.PerspectiveCamera(70);
  camera.position.fromArray(eye);
  camera.lookAt(...target);
  const look = async (level) => {
    renderer.setRenderTarget(picture);
    renderer.render(new THREE.Scene().add(level.scene, new THREE.AmbientLight(0xffffff, 6)), camera);
    return renderer.readRenderTargetPixelsAsync(picture, 0, 0, SIZE, SIZE, ...(isWebGPU ? [] : [new Uint8Array(4 * SIZE * SIZE)]));
  };
  const reference = await look(await loadLevel(plain, camera, { renderer }));
  const level = await loadLevel(streamed, camera, { renderer }), early = await look(level);
  await level.loaded;
  return decibels([early, await look(level)], [reference, reference]);
}
