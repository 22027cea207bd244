// Binds a level's lightmaps to its materials, as its table says.

import {
  DataTexture, DataUtils, HalfFloatType, InstancedBufferAttribute, LinearFilter, LinearSRGBColorSpace, SRGBColorSpace,
  TextureLoader,
} from 'three';
import { TILE, makeBaked } from './baked.js';
import { loadProbes } from './probes.js';

// Few levels need these, so they are imported on demand.
const IMAGE_LOADERS = {
  exr: async () => (await import('three/addons/loaders/EXRLoader.js')).EXRLoader,
  hdr: async () => (await import('three/addons/loaders/HDRLoader.js')).HDRLoader,
};

// Resolves to the table's bindings and its images, or to null if the level has none.
export async function loadLightmaps(files) {
  const table = await files.json('lightmaps');
  if (!table) return null;
  const images = new Map(await Promise.all(table.lightmaps.filter((lightmap) => lightmap.image).map(
    async (lightmap) => [lightmap.index, await loadLightmap(lightmap, files)])));
  return { images, packedProbes: table.probes, bindings: new Map(table.meshes.map((binding) => [JSON.stringify([binding.name, binding.instancer]), binding])) };
}

// Resolves to the level's probes, if it has any. They light the meshes that get no lightmap.
export async function bindLightmaps({ scene, parser }, nodes, { images, bindings, packedProbes }, liveLights, onError) {
  const probes = packedProbes ? await loadProbes(packedProbes, scene).catch(onError) : null;
  const materials = new Map();
  for (const [node, parts] of nodes) {
    const binding = bindingOf(node, bindings);
    const image = images.get(binding?.lightmap_index);
    for (const mesh of image ? parts : []) {
      const isTiled = mesh.geometry.hasAttribute(TILE);
      if (isTiled && !mesh.geometry.getAttribute(TILE).isInstancedBufferAttribute) await instanceTiles(mesh, node, parser);
      const kind = [mesh.material.uuid, binding.lightmap_index, isTiled, ...binding.scale_offset].join();
      if (!materials.has(kind)) materials.set(kind, makeBaked(lit(mesh.material, image, binding.scale_offset), isTiled, liveLights, probes));
      mesh.material = materials.get(kind);
    }
  }
  if (materials.size) for (const light of scene.getObjectsByProperty('isLight', true)) light.userData.baked ??= true;
  lightByProbes(scene, probes, liveLights);
  return probes;
}

// Changes the materials in place, so that a game's references to them stay good.
export function lightByProbes(object, probes, liveLights) {
  object.traverse(({ isMesh, material }) => {
    for (const each of probes && isMesh ? [material].flat() : []) {
      if (!each.lightMap && each.emissive) makeBaked(each, false, liveLights, probes); // unlit kinds have no `emissive`
    }
  });
}

// Before r186, GLTFLoader gives the tiles to the vertices of a geometry that other nodes may share.
async function instanceTiles(mesh, node, parser) {
  const { attributes } = parser.json.nodes.find(({ name }) => name === node.userData.name).extensions.EXT_mesh_gpu_instancing;
  const { array, normalized } = await parser.getDependency('accessor', attributes[TILE]);
  mesh.geometry.setAttribute(TILE, new InstancedBufferAttribute(array, 4, normalized));
}

// The members of a collection that is instanced twice are told apart by their instancers.
function bindingOf(node, bindings) {
  for (let above = node.parent; ; above = above.parent) {
    const binding = bindings.get(JSON.stringify([node.userData.name, above?.userData.name ?? null]));
    if (binding || !above) return binding;
  }
}

async function loadLightmap({ image, color_space: colorSpace, curve }, files) {
  const loaded = await files.image(image, await IMAGE_LOADERS[image.split('.').pop().toLowerCase()]?.() ?? TextureLoader);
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

function lit(original, image, [scaleX, scaleY, offsetX, offsetY]) {
  const material = original.clone();
  material.lightMap = image.clone(); // clones share one image on the GPU
  material.lightMap.repeat.set(scaleX, -scaleY); // glTF's V runs down, and the image's runs up
  material.lightMap.offset.set(offsetX, offsetY + scaleY);
  material.lightMapIntensity = Math.PI; // three.js divides by it, and Blender's bake has done so already
  return material;
}
