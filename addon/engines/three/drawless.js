// Loads a level that Drawless exported, with its lightmaps, layers and shadow modes, and draws only what is in view.
//
//   const level = await loadLevel('levels/street.glb', camera);
//   scene.add(level.scene);

import { BooleanKeyframeTrack, DoubleSide, Layers, REVISION } from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { Colliders, collidingNodes } from './modules/colliders.js';
import { Culler, Layout } from './modules/culler.js';
import { keepCoverage } from './modules/cutouts.js';
import { filesOf, filesOfParsed, urlBeside } from './modules/files.js';
import { separateGeometries } from './modules/geometries.js';
import { loadImpostors } from './modules/impostors.js';
import { applyKey, isBatch, isShadowOnly, meshesByNode } from './modules/keys.js';
import { bindLightmaps, lightByProbes, loadLightmaps } from './modules/lightmaps.js';
import { loadLods } from './modules/lods.js';
import { ANY_LEVEL } from './modules/probes.js';
import { VisibleSets } from './modules/sets.js';
import { LevelTextures } from './modules/textures.js';

const [OLDEST, OLDEST_FOR_WEBGPU] = [180, 186]; // revisions of three.js

const _forColliders = new WeakMap(); // by the loaded level

/**
 * Resolves to what GLTFLoader gives, with `culler`, `layers`, `loaded`, `canSee` and `dispose`. The level's layers are
 * enabled on `camera` and on the level's own cameras. `culler.useVisibility` switches what a walk hides, and `culler.useLods` the
 * levels of detail, whose error in pixels is `culler.lodError`. With `liveLights`, the level's own lamps and ambient
 * light also shine on meshes that have a lightmap. `light(object)` gives a game's own object the baked light of the level that it is in.
 */
export async function loadLevel(url, camera, { loader = new GLTFLoader(), renderer = null, liveLights = false } = {}) {
  return loadWith(loader, () => loader.loadAsync(url), url, { camera, renderer, liveLights });
}

/** The same as a three.js loader, for react-three-fiber's `useLoader`. Its `options` are `camera`, `renderer` and `liveLights`. */
export class LevelLoader extends GLTFLoader {
  options = {};

  load(url, onLoad, onProgress, onError = console.error) {
    const parse = () => new Promise((resolve, reject) => { super.load(url, resolve, onProgress, reject); });
    loadWith(this, parse, url, this.options).then(onLoad, onError);
  }
}

/**
 * Resolves to the colliders of a loaded level: a group of meshes, not to be added to the scene. Its `update()` makes
 * those of doors and other kept objects follow them. Given a URL, it resolves to those that stand still.
 */
export async function loadColliders(level, { loader = new GLTFLoader() } = {}) {
  const loaded = _forColliders.get(level);
  const table = await (await (loaded?.opening ?? filesOf(level, loader))).json('collision');
  if (!table) throw new Error('Drawless: the level has no colliders. Export it with --collision mesh.');
  return new Colliders(table, loaded);
}

async function loadWith(loader, parse, url, { camera, renderer, liveLights = false }) {
  checkRevision(renderer);
  if (!loader.meshoptDecoder) loader.setMeshoptDecoder(MeshoptDecoder);
  const textures = new LevelTextures(loader, renderer, (path) => urlBeside(url, loader, path));
  const parsing = parse(), opening = filesOfParsed(url, loader, parsing);
  const [gltf, files] = await Promise.all([parsing, opening]), { scene, parser } = gltf;
  const nodes = meshesByNode(scene);
  separateGeometries(nodes);
  gltf.layers = applyKeys(nodes);
  for (const viewer of [camera ?? [], gltf.cameras].flat()) viewer.layers.mask |= gltf.layers.mask;
  const [sets, lightmaps, impostors] = await Promise.all([
    files.bytes('visibility').then((bytes) => bytes && new VisibleSets(bytes)).catch(warnOf('visible sets', 'walls hide nothing')),
    loadLightmaps(files).catch(warnOf('lightmaps', 'it has no baked light')),
    loadImpostors(files).catch(warnOf('impostors', 'distant instances stay meshes')),
    applyVisibility(gltf)]);
  const probes = lightmaps && await bindLightmaps(gltf, nodes, lightmaps, liveLights, warnOf('light probes', 'what moves has no baked light'));
  gltf.light = (object) => lightByProbes(object, probes && ANY_LEVEL, liveLights);
  const lods = await loadLods(nodes, parser);
  gltf.culler = new Culler(new Layout(nodes, sets, lods, impostors), lods.size ? gltf.asset.extras?.lod_error ?? 1 : impostors?.lodError ?? 0);
  gltf.culler.renderer = renderer ?? null;
  scene.add(gltf.culler);
  scene.children.unshift(scene.children.pop()); // the renderer must meet it first
  gltf.culler.bind();
  gltf.canSee = (subject, viewer = camera) => gltf.culler.canSee(subject, viewer);
  _forColliders.set(gltf, { opening, root: scene, nodes: collidingNodes(scene) });
  const resources = resourcesOf(scene);
  for (const each of impostors ? [impostors.material, impostors.material.map, impostors.material.normalMap] : []) resources.add(each);
  keepCoverage([...resources].filter((each) => each.isMaterial), gltf.asset);
  gltf.loaded = textures.stream(gltf, camera);
  gltf.dispose = () => {
    textures.dispose();
    probes?.dispose();
    scene.removeFromParent();
    for (const resource of resources) resource.dispose?.();
  };
  return gltf;
}

function checkRevision(renderer) {
  const revision = parseInt(REVISION, 10);
  if (revision < OLDEST) throw new Error(`Drawless needs three.js r${OLDEST} or later, and this is r${REVISION}.`);
  if (renderer?.isWebGPURenderer && revision < OLDEST_FOR_WEBGPU) {
    throw new Error(`With WebGPURenderer, Drawless needs three.js r${OLDEST_FOR_WEBGPU} or later, and this is r${REVISION}.`);
  }
}

// Only the side files of an older level can fail by themselves. The level is still of use without them.
function warnOf(what, outcome) {
  return (error) => {
    console.warn(`Drawless: the level's ${what} cannot be read, so ${outcome}. Export it again.`, error);
    return null;
  };
}

// Returns the layers that the meshes are on.
function applyKeys(nodes) {
  const layers = new Layers(), onePass = new Map(), unseen = new Map();
  layers.disableAll();
  for (const [node, meshes] of nodes) {
    for (const mesh of meshes) {
      applyKey(mesh, node.userData);
      layers.mask |= mesh.layers.mask;
      if (isShadowOnly(node)) mesh.material = variantOf(mesh.material, { colorWrite: false, depthWrite: false }, unseen);
      // A pass for back faces would undo the order of a batch's blended triangles. Kept meshes that share the material need it.
      if (isBatch(node) && mesh.material.transparent && mesh.material.side === DoubleSide) {
        mesh.material = variantOf(mesh.material, { forceSinglePass: true }, onePass);
      }
    }
  }
  return layers;
}

function variantOf(material, changes, made) {
  if (!made.has(material)) made.set(material, Object.assign(material.clone(), changes));
  return made.get(material);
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

// All that the level came with, and nothing that the game adds later.
function resourcesOf(scene) {
  const resources = new Set();
  scene.traverse((object) => {
    const { geometry, material, skeleton } = object;
    const textures = Object.values(material ?? {}).filter((value) => value?.isTexture);
    for (const resource of [object, geometry, material, skeleton, ...textures]) if (resource) resources.add(resource);
  });
  return resources;
}
