// Binds the images of a level's .lightmaps.json to its materials.

import {
  DataTexture, DataUtils, HalfFloatType, LinearFilter, LinearSRGBColorSpace, ShaderChunk, SRGBColorSpace, TextureLoader,
} from 'three';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';
import { fetched } from './files.js';

const IMAGE_LOADERS = { exr: EXRLoader, hdr: HDRLoader };
const MOST_LAMPS = 8; // of a kind, for highlights on what is baked
export const TILE = '_LIGHTMAP_TILE';

export async function bindLightmaps(nodes, address, manager, liveLights) {
  const { lightmaps, meshes } = await (await fetched(address)).json();
  const images = new Map(await Promise.all(lightmaps.filter((lightmap) => lightmap.image).map(
    async (lightmap) => [lightmap.index, await loadImage(lightmap, address, manager)])));
  const bindings = new Map(meshes.map((binding) => [JSON.stringify([binding.name, binding.instancer]), binding]));
  const materials = new Map();
  for (const [node, parts] of nodes) {
    const binding = bindingOf(node, bindings);
    const image = images.get(binding?.lightmap_index);
    for (const mesh of image ? parts : []) {
      const tiled = mesh.geometry.hasAttribute(TILE);
      const kind = [mesh.material.uuid, binding.lightmap_index, tiled, ...binding.scale_offset].join();
      if (!materials.has(kind)) {
        materials.set(kind, lit(mesh.material, image, binding.scale_offset, liveLights));
        if (tiled) readTiles(materials.get(kind));
      }
      mesh.material = materials.get(kind);
    }
  }
}

// Each instance has its own part of the lightmap.
function readTiles(material) {
  const { onBeforeCompile } = material;
  const key = `${material.customProgramCacheKey()} tiled`;
  material.customProgramCacheKey = () => key;
  material.onBeforeCompile = (shader, renderer) => {
    onBeforeCompile.call(material, shader, renderer);
    shader.vertexShader = `attribute vec4 ${TILE};\n` + shader.vertexShader.replace('#include <uv_vertex>', `
      #include <uv_vertex>
      vec2 inTile = LIGHTMAP_UV * ${TILE}.xy + vec2(${TILE}.z, 1.0 - ${TILE}.y - ${TILE}.w);
      vLightMapUv = (lightMapTransform * vec3(inTile, 1.0)).xy;`);
  };
}

// The members of a collection that is instanced twice are told apart by their instancers.
function bindingOf(node, bindings) {
  for (let above = node.parent; ; above = above.parent) {
    const binding = bindings.get(JSON.stringify([node.userData.name, above?.userData.name ?? null]));
    if (binding || !above) return binding;
  }
}

async function loadImage({ image, color_space: colorSpace, curve }, address, manager) {
  const Loader = IMAGE_LOADERS[image.split('.').pop().toLowerCase()] ?? TextureLoader;
  const url = new URL(image.split('/').map(encodeURIComponent).join('/'), address);
  const loaded = await new Loader(manager).loadAsync(url.href);
  const texture = curve ? decoded(loaded.image, curve) : loaded;
  texture.colorSpace = colorSpace === 'srgb' ? SRGBColorSpace : LinearSRGBColorSpace;
  texture.channel = 1;
  return texture;
}

// Bytes on a logarithmic curve become half floats, so that the GPU blends light. Mipmaps would mix the charts.
function decoded(image, { toe, peak }) {
  const { width, height } = image;
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  context.setTransform(1, 0, 0, -1, 0, height); // the bottom row first
  context.drawImage(image, 0, 0);
  const light = Uint16Array.from({ length: 256 }, (_, byte) => DataUtils.toHalfFloat(toe * ((1 + peak / toe) ** (byte / 255) - 1)));
  const texels = new Uint16Array(context.getImageData(0, 0, width, height).data).map((byte) => light[byte]);
  return Object.assign(new DataTexture(texels, width, height),
    { type: HalfFloatType, minFilter: LinearFilter, magFilter: LinearFilter, needsUpdate: true });
}

function lit(original, image, [scaleX, scaleY, offsetX, offsetY], liveLights) {
  const material = original.clone();
  material.lightMap = image.clone(); // clones share one image on the GPU
  material.lightMap.repeat.set(scaleX, -scaleY); // glTF's V runs down, and the image's runs up
  material.lightMap.offset.set(offsetX, offsetY + scaleY);
  material.lightMapIntensity = Math.PI; // three.js divides by it, and Blender's bake has done so already
  if (!liveLights) material.onBeforeCompile = lightFromLightmapAlone;
  return material;
}

// Lamps add only highlights. three.js works out every lamp for every pixel, so many of them would undo the bake's gain.
function lightFromLightmapAlone(shader) {
  shader.fragmentShader = shader.fragmentShader
    .replace('#include <lights_fragment_begin>',
      ShaderChunk.lights_fragment_begin.replace(/#if \( (NUM_(?:POINT|SPOT)_LIGHTS) > 0 \)/g, `$& && $1 <= ${MOST_LAMPS}`))
    .replace('#include <lights_fragment_maps>', `
      #include <lights_fragment_maps>
      reflectedLight.directDiffuse = vec3(0.0);
      irradiance = lightMapIrradiance;`);
}
