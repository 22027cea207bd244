// Runs in Chromium: what each level costs in the same views, for benchmarks/walk.py. The first level is the reference.

import * as THREE from 'three';
import { draw, open, renderer } from './page.js';
import { countTextures, decibels, fetchedFiles } from './textures.js';

const gl = renderer.getContext();
const textureBytes = countTextures(gl); // of all levels together
const TOLERANCE = 40; // of 255, in any channel

function picture() {
  const pixels = new Uint8Array(4 * gl.drawingBufferWidth * gl.drawingBufferHeight);
  gl.readPixels(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  return pixels;
}

// An edge may move by a pixel, so a pixel has changed only if it is unlike its neighbours in the reference too.
function changedShare(pixels, reference) {
  const row = 4 * gl.drawingBufferWidth;
  const offsets = [0, -4, 4, -row, row, -row - 4, -row + 4, row - 4, row + 4];
  let changed = 0;
  for (let at = 0; at < pixels.length; at += 4) {
    const distance = (offset, channel) => Math.abs(pixels[at + channel] - reference[at + offset + channel]);
    const isLike = (offset) => Math.max(distance(offset, 0), distance(offset, 1), distance(offset, 2)) <= TOLERANCE;
    if (!offsets.some(isLike)) changed++;
  }
  return 4 * changed / pixels.length;
}

async function opened(request) {
  performance.clearResourceTimings();
  const before = textureBytes(), level = await open({ ...request, options: { renderer } }), first = fetchedFiles();
  await level.loaded;
  Object.assign(level.camera, { fov: 70 }).updateProjectionMatrix();
  level.scene.background = new THREE.Color(0xff00ff); // so that a hole shows in a dark level
  return { level, figures: { first, files: fetchedFiles(), buffers: 0, textures: textureBytes() - before, frames: [] } };
}

// The levels take turns, so that noise falls on all alike. All but the time is that of the first frame at a view.
export async function walk({ levels, views, rounds }) {
  const all = [];
  performance.setResourceTimingBufferSize(1e4);
  for (const request of levels) all.push(await opened(request));
  for (let round = 0; round < rounds; round++) {
    views.forEach((view, place) => {
      let reference;
      for (const { level, figures } of all) {
        gl.bufferData = (target, data, usage) => {
          figures.buffers += data.byteLength;
          WebGL2RenderingContext.prototype.bufferData.call(gl, target, data, usage);
        };
        const before = textureBytes(), frame = draw(level, view);
        figures.textures += textureBytes() - before;
        if (!round) {
          const pixels = picture();
          reference ??= pixels;
          figures.frames.push({ ...frame, changed: changedShare(pixels, reference), psnr: decibels([pixels], [reference])[0] });
        }
        figures.frames[place].milliseconds = Math.min(figures.frames[place].milliseconds, frame.milliseconds);
      }
    });
  }
  return { renderer: gl.getParameter(gl.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL),
    levels: all.map(({ figures }) => figures) };
}
