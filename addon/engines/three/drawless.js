// Loads a level that Drawless exported, with its lightmaps, layers and shadow modes, and draws only what is in view.
//
//   const level = await loadLevel('levels/street.glb', camera);
//   scene.add(level.scene);

import {
  BooleanKeyframeTrack, Box3, BufferGeometry, DoubleSide, Float32BufferAttribute, Group, Mesh, MeshBasicMaterial,
  Sphere,
} from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { boundsOf } from './modules/boxes.js';
import { Culler } from './modules/culler.js';
import { beside, fetched } from './modules/files.js';
import { applyKey, isBatch } from './modules/keys.js';
import { bindLightmaps } from './modules/lightmaps.js';
import { loadLods } from './modules/lods.js';
import { VisibleSets } from './modules/sets.js';

/**
 * Resolves to what GLTFLoader gives. The level's layers are enabled on `camera` and on the level's own cameras.
 * Its `culler.useVisibility` switches what a walk hides, and `culler.useLods` the levels of detail, whose error in pixels
 * is `culler.lodError`. With `liveLights`, the scene's lights also shine on meshes that have a lightmap.
 */
export async function loadLevel(url, camera, { loader = new GLTFLoader(), liveLights = false } = {}) {
  if (!loader.meshoptDecoder) loader.setMeshoptDecoder(MeshoptDecoder);
  const gltf = await loader.loadAsync(url);
  const nodes = meshesByNode(gltf);
  const twins = new Map();
  for (const [node, meshes] of nodes) {
    for (const mesh of meshes) {
      applyKey(mesh, node.userData);
      for (const viewer of [camera ?? [], gltf.cameras].flat()) viewer.layers.mask |= mesh.layers.mask;
      if (isBatch(node)) {
        if (!mesh.isInstancedMesh) tightenBounds(mesh);
        mesh.material = inOnePass(mesh.material, twins);
      }
    }
  }
  const hasSets = /^[0-9a-f]{64}$/.test(gltf.asset.extras?.visibility);
  const sets = hasSets ? new VisibleSets(await (await fetched(beside(url, '.visibility.bin'))).arrayBuffer()) : null;
  const lods = await loadLods(nodes, gltf.parser);
  gltf.culler = new Culler(nodes, sets, lods, lods.size ? gltf.asset.extras?.lod_error ?? 1 : 0);
  if (sets || lods.size || gltf.culler.batches.length) {
    gltf.scene.add(gltf.culler);
    gltf.scene.children.unshift(gltf.scene.children.pop()); // the renderer must meet it first
  }
  await applyVisibility(gltf);
  if (gltf.asset.extras?.lightmaps) await bindLightmaps(nodes, beside(url, '.lightmaps.json'), loader.manager, liveLights);
  return gltf;
}

/**
 * Resolves to the colliders of a level that was exported with `--collision mesh`: a group of meshes that share their
 * geometries. It is for a Raycaster, an Octree or a physics library, and is not meant to be added to the scene.
 */
export async function loadColliders(url) {
  const group = new Group();
  const material = new MeshBasicMaterial({ side: DoubleSide });
  const { shapes } = await (await fetched(beside(url, '.collision.json'))).json();
  for (const { points, triangles, places } of shapes) {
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

// A pass for back faces would undo the order of a batch's blended triangles. Kept meshes that share the material need it.
function inOnePass(material, twins) {
  if (!material.transparent || material.side !== DoubleSide) return material;
  if (!twins.has(material)) twins.set(material, Object.assign(material.clone(), { forceSinglePass: true }));
  return twins.get(material);
}

// A batch's materials share their vertices, so GLTFLoader gave each the bounds of the whole batch.
function tightenBounds(mesh) {
  const { geometry } = mesh;
  const box = boundsOf(geometry.attributes.position, geometry.index.array);
  geometry.boundingBox = box;
  geometry.boundingSphere = box.getBoundingSphere(new Sphere());

  // The sphere around a wide, flat batch nearly always reaches into the view.
  const placed = new Box3();
  mesh.intersectsFrustum = (frustum) => frustum.intersectsBox(placed.copy(box).applyMatrix4(mesh.matrixWorld));
}
