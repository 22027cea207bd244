// Loads a level that Drawless exported, with its lightmaps, layers and shadow modes.
//
//   const level = await loadLevel('levels/street.glb', camera);
//   scene.add(level.scene);

import {
  BooleanKeyframeTrack, Box3, BufferGeometry, DataTexture, DataUtils, DoubleSide, DynamicDrawUsage,
  Float32BufferAttribute, Frustum, Group, HalfFloatType, LinearFilter, LinearSRGBColorSpace, LOD, Matrix4, Mesh,
  MeshBasicMaterial, Sphere, SRGBColorSpace, TextureLoader, Vector3,
} from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';

const IMAGE_LOADERS = { exr: EXRLoader, hdr: HDRLoader };
const LAYERS = 32;
const TILE = '_LIGHTMAP_TILE';

/**
 * Resolves to what GLTFLoader gives. The level's layers are enabled on `camera` and on the level's own cameras.
 * With `liveLights`, the scene's lights also shine on meshes that have a lightmap.
 */
export async function loadLevel(url, camera, { loader = new GLTFLoader(), liveLights = false } = {}) {
  if (!loader.meshoptDecoder) loader.setMeshoptDecoder(MeshoptDecoder);
  const gltf = await loader.loadAsync(url);
  const nodes = meshesByNode(gltf);
  const twins = new Map();
  const instanced = [];
  for (const [node, meshes] of nodes) {
    for (const mesh of meshes) {
      applyKey(mesh, node.userData);
      for (const viewer of [camera ?? [], gltf.cameras].flat()) viewer.layers.mask |= mesh.layers.mask;
      if (/^Batch_\d+$/.test(node.userData.name)) {
        if (mesh.isInstancedMesh) instanced.push(mesh);
        else tightenBounds(mesh);
        mesh.material = inOnePass(mesh.material, twins);
      }
    }
  }
  if (instanced.length) {
    gltf.scene.add(new InstanceCuller(instanced));
    gltf.scene.children.unshift(gltf.scene.children.pop()); // the renderer must meet it first
  }
  await applyVisibility(gltf);
  if (gltf.asset.extras?.lightmaps) {
    const address = new URL(url, globalThis.location?.href);
    address.pathname = address.pathname.replace(/\.glb$/i, '.lightmaps.json');
    await bindLightmaps(nodes, address, loader.manager, liveLights);
  }
  return gltf;
}

/**
 * Resolves to the colliders of a level that was exported with `--collision mesh`: a group of meshes that share their
 * geometries. It is for a Raycaster, an Octree or a physics library, and is not meant to be added to the scene.
 */
export async function loadColliders(url) {
  const address = new URL(url, globalThis.location?.href);
  address.pathname = address.pathname.replace(/\.glb$/i, '.collision.json');
  const group = new Group();
  const material = new MeshBasicMaterial({ side: DoubleSide });
  for (const { points, triangles, places } of (await fetchJson(address)).shapes) {
    const geometry = new BufferGeometry().setAttribute('position', new Float32BufferAttribute(points, 3));
    geometry.setIndex(triangles);
    for (let at = 0; at < places.length; at += 8) {
      const mesh = new Mesh(geometry, material);
      mesh.position.fromArray(places, at);
      mesh.quaternion.fromArray(places, at + 3);
      mesh.scale.setScalar(places[at + 7]);
      group.add(mesh);
    }
  }
  group.updateMatrixWorld();
  return group;
}

async function fetchJson(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`Drawless: ${address} could not be loaded (${response.status}).`);
  return response.json();
}

// GLTFLoader makes a node with several materials into a group of meshes.
function meshesByNode(gltf) {
  const nodes = new Map();
  gltf.scene.traverse((mesh) => {
    if (!mesh.isMesh) return;
    const node = mesh.userData.name === undefined ? mesh.parent : mesh;
    nodes.set(node, [...(nodes.get(node) ?? []), mesh]);
  });
  return nodes;
}

// GLTFLoader reads neither KHR_node_visibility nor the channels that switch it.
async function applyVisibility({ scene, animations, parser }) {
  scene.traverse((node) => {
    node.visible &&= node.userData.gltfExtensions?.KHR_node_visibility?.visible ?? true;
  });
  for (const [number, { channels, samplers }] of (parser.json.animations ?? []).entries()) {
    for (const { target, sampler } of channels) {
      const index = target.extensions?.KHR_animation_pointer?.pointer.match(/^\/nodes\/(\d+)\/.*\/visible$/)?.[1];
      if (index === undefined) continue;
      const node = await parser.getDependency('node', Number(index));
      const [times, values] = await Promise.all(
        ['input', 'output'].map((side) => parser.getDependency('accessor', samplers[sampler][side])));
      const track = new BooleanKeyframeTrack(`${node.uuid}.visible`, times.array, Array.from(values.array, Boolean));
      animations[number].tracks.push(track);
      animations[number].resetDuration();
    }
  }
}

// Kept objects hold their properties as they were typed: 0, "0", "off".
function isOn(value) {
  return !/^(false|no|off|0|0\.0)$/i.test(String(value).trim());
}

function applyKey(mesh, key) {
  const layer = Number(key.layer ?? 0);
  if (layer >= 0 && layer < LAYERS) mesh.layers.set(layer);
  else console.warn(`Drawless: ${mesh.name} stays on layer 0, since three.js has no layer ${key.layer}.`);
  mesh.castShadow = isOn(key.cast_shadows ?? true);
  mesh.receiveShadow = isOn(key.receive_shadows ?? true);
  mesh.renderOrder = (Number(key.sorting_layer) || 0) * 65536 + (Number(key.sorting_order) || 0);
  if (isOn(key.shadows_only ?? false)) {
    // The shadow pass calls neither of these, and a negative count skips the draw call.
    mesh.onBeforeRender = () => mesh.geometry.setDrawRange(0, -1);
    mesh.onAfterRender = () => mesh.geometry.setDrawRange(0, Infinity);
  }
}

// A pass for back faces would undo the order of a batch's blended triangles. Kept meshes that share the material need it.
function inOnePass(material, twins) {
  if (!material.transparent || material.side !== DoubleSide) return material;
  if (!twins.has(material)) twins.set(material, Object.assign(material.clone(), { forceSinglePass: true }));
  return twins.get(material);
}

// A batch's materials share their vertices, so GLTFLoader gave each the bounds of the whole batch.
function tightenBounds(mesh) {
  const { geometry } = mesh;
  const point = new Vector3();
  const box = new Box3();
  const { position } = geometry.attributes;
  for (const index of geometry.index.array) box.expandByPoint(point.fromBufferAttribute(position, index));
  geometry.boundingBox = box;
  geometry.boundingSphere = box.getBoundingSphere(new Sphere());

  // The sphere around a wide, flat batch nearly always reaches into the view.
  const placed = new Box3();
  mesh.intersectsFrustum = (frustum) => frustum.intersectsBox(placed.copy(box).applyMatrix4(mesh.matrixWorld));
}

// Before each frame, moves the instances that the camera sees to the front of their buffers, near to far. Only those are
// drawn; shadows and rays get all. It is a LOD because the renderer hands those the camera before it uploads buffers.
class InstanceCuller extends LOD {
  #frustum = new Frustum();
  #matrix = new Matrix4();

  constructor(meshes = []) {
    super();
    this.name = 'Drawless';
    this.layers.enableAll();
    this.sets = meshes.map((mesh) => this.#prepare(mesh));
  }

  #prepare(mesh) {
    const { count, geometry } = mesh;
    const buffers = [mesh.instanceMatrix, geometry.getAttribute(TILE) ?? []].flat();
    const boxes = Array.from({ length: count }, (_, index) => {
      mesh.getMatrixAt(index, this.#matrix);
      return new Box3().copy(geometry.boundingBox).applyMatrix4(this.#matrix);
    });
    const set = { mesh, boxes, buffers, values: buffers.map((buffer) => buffer.array.slice()), seen: count,
      keys: new Float64Array(count), order: new Int32Array(count).fill(-1) };
    const { onBeforeRender, onAfterRender } = mesh;
    mesh.onBeforeRender = () => { onBeforeRender(); mesh.count = set.seen; };
    mesh.onAfterRender = () => { onAfterRender(); mesh.count = count; };
    for (const buffer of buffers) buffer.setUsage(DynamicDrawUsage);
    return set;
  }

  update(camera) {
    for (const set of this.sets) {
      const { mesh, boxes, keys } = set;
      const view = this.#matrix.multiplyMatrices(camera.matrixWorldInverse, mesh.matrixWorld);
      const [x, y, z, w] = [view.elements[2], view.elements[6], view.elements[10], view.elements[14]];
      this.#frustum.setFromProjectionMatrix(view.premultiply(camera.projectionMatrix), undefined, camera.reversedDepth);
      let seen = 0;
      let unseen = keys.length;
      boxes.forEach(({ min, max }, index) => {
        const depth = -(x * (min.x + max.x) + y * (min.y + max.y) + z * (min.z + max.z)) / 2 - w;
        // Whole metres, then the index: equal pieces that lie on each other keep their order.
        if (this.#frustum.intersectsBox(boxes[index])) keys[seen++] = Math.max(Math.floor(depth), 0) * keys.length + index;
        else keys[--unseen] = index;
      });
      keys.subarray(0, seen).sort();
      set.seen = seen;
      if (seen) reorder(set);
    }
  }
}

function reorder({ buffers, values, keys, order }) {
  keys.forEach((key, place) => {
    const index = key % keys.length;
    if (order[place] === index) return;
    order[place] = index;
    for (let number = 0; number < buffers.length; number++) {
      const { array, itemSize } = buffers[number];
      for (let part = 0; part < itemSize; part++) array[place * itemSize + part] = values[number][index * itemSize + part];
      buffers[number].needsUpdate = true;
    }
  });
}

async function bindLightmaps(nodes, address, manager, liveLights) {
  const { lightmaps, meshes } = await fetchJson(address);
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

function lightFromLightmapAlone(shader) {
  shader.fragmentShader = shader.fragmentShader.replace('#include <lights_fragment_maps>', `
    #include <lights_fragment_maps>
    reflectedLight.directDiffuse = vec3(0.0);
    irradiance = lightMapIrradiance;`);
}
