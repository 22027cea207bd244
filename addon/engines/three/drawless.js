// Loads a level that Drawless exported, with its lightmaps, layers and shadow modes, and draws only what is in view.
//
//   const level = await loadLevel('levels/street.glb', camera);
//   scene.add(level.scene);

import {
  BooleanKeyframeTrack, Box3, BufferAttribute, BufferGeometry, DataTexture, DataUtils, DoubleSide, DynamicDrawUsage,
  Float32BufferAttribute, Group, HalfFloatType, InstancedMesh, LinearFilter, LinearSRGBColorSpace, LOD, Matrix4, Mesh,
  MeshBasicMaterial, Sphere, SRGBColorSpace, TextureLoader, Vector3, Vector4,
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

function beside(url, suffix) {
  const address = new URL(url, globalThis.location?.href);
  address.pathname = address.pathname.replace(/\.glb$/i, suffix);
  return address;
}

async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`Drawless: ${address} could not be loaded (${response.status}).`);
  return response;
}

function isBatch(node) {
  return /^Batch_\d+$/.test(node.userData.name);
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
  const box = boundsOf(geometry.attributes.position, geometry.index.array);
  geometry.boundingBox = box;
  geometry.boundingSphere = box.getBoundingSphere(new Sphere());

  // The sphere around a wide, flat batch nearly always reaches into the view.
  const placed = new Box3();
  mesh.intersectsFrustum = (frustum) => frustum.intersectsBox(placed.copy(box).applyMatrix4(mesh.matrixWorld));
}

// ---- Lightmaps

async function bindLightmaps(nodes, address, manager, liveLights) {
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

function lightFromLightmapAlone(shader) {
  shader.fragmentShader = shader.fragmentShader.replace('#include <lights_fragment_maps>', `
    #include <lights_fragment_maps>
    reflectedLight.directDiffuse = vec3(0.0);
    irradiance = lightMapIrradiance;`);
}

// ---- Levels of detail

// For each mesh that has some: the indices of all its simpler levels, and a chain for each of its parts.
async function loadLods(nodes, parser) {
  const lods = new Map();
  for (const mesh of [...nodes.values()].flat()) {
    const { indices, parts } = mesh.userData.gltfExtensions?.DRAWLESS_lods ?? {};
    if (!parts) continue;
    const index = indices === undefined ? new BufferAttribute(new Uint16Array(3), 1) : await parser.getDependency('accessor', indices);
    const [fulls, simples] = [{ at: 0 }, { at: 0 }];
    lods.set(mesh, { index, chains: parts.map((part) => new Chain(part, fulls, simples)) });
  }
  return lods;
}

// The levels of one part. Level 0 lies in the mesh's own indices, and the others in those of its simpler levels.
class Chain {
  // It advances the two places, in those buffers, past itself.
  constructor({ triangles, errors = [], box = [] }, fulls, simples) {
    this.errors = Float64Array.from([0, ...errors]);
    this.counts = Int32Array.from(triangles, (count) => 3 * count);
    this.starts = this.counts.map((count, level) => ((level ? simples : fulls).at += count) - count);
    this.box = new Box3().setFromArray(box).expandByScalar(0.002); // compression may have moved its points
  }
}

// Lends a geometry other indices while the camera draws it. Shadows, rays and libraries that reorder indices get its own.
class Loan {
  own = null;

  give(geometry, index, start, count) {
    this.own ??= geometry.index;
    geometry.index = index;
    geometry.setDrawRange(start, count || -1);
  }

  end(geometry) {
    if (!this.own) return;
    geometry.index = this.own;
    geometry.setDrawRange(0, Infinity);
    this.own = null;
  }

  giveLevel(geometry, { index, chains }, level) {
    if (level) this.give(geometry, index, chains[0].starts[level], chains[0].counts[level]);
  }
}

// ---- Culling. Boxes and eyes are in the level's space, with z up. Nothing here allocates once the level is loaded.

const OUTSIDE = -1; // in place of a view cell: everything is seen
const FARTHEST_NEAR = 1.01; // a near plane beyond this may cut the walls away
const SORT_STEP = 1; // metres that the eye moves before pieces are sorted again
const BANDS = 64; // of distance
const TWINS = 5; // further draws of one instanced mesh, for other levels of detail
const DRAW_COST = 3 * 400; // the indices that such a draw must save
const Z_UP = new Matrix4().set(1, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1);

const _bands = new Int32Array(BANDS + 1);
const _bounds = new Box3();
const _box = new Box3();
const _eye = new Vector3();
const _fromLevel = new Matrix4();
const _matrix = new Matrix4();
const _toLevel = new Matrix4();
const _viewport = new Vector4();

// Before each frame, chooses what the camera may see. It is a LOD because the renderer hands those the camera before
// it uploads buffers. No object's `visible` changes, and shadows and rays get everything.
class Culler extends LOD {
  useVisibility = true;
  useLods = true;
  renderer = null; // which tells the size of the viewport. Until it has drawn something, meshes are drawn in full

  constructor(nodes = new Map(), sets = null, lods = new Map(), lodError = 0) {
    super();
    this.lodError = lodError;
    this.name = 'Drawless';
    this.layers.enableAll();
    this.view = new View(sets);
    this.batches = [];
    for (const [node, meshes] of nodes) {
      if (isOn(node.userData.shadows_only ?? false)) continue;
      const { instances, parts } = (isBatch(node) && sets?.batches[node.userData.name]) || {};
      const own = meshes.map((mesh) => lods.get(mesh));
      for (const mesh of isBatch(node) ? meshes : []) this.view.wallLayers |= mesh.layers.mask;
      if (isBatch(node) && meshes[0].isInstancedMesh) {
        this.batches.push(new Instances(this, node, meshes, own, instances));
      } else if (parts ? parts.length === meshes.length : isBatch(node) && own.some(Boolean)) { // UDIM tiles make more meshes
        this.batches.push(...meshes.map((mesh, number) => (
          new Parts(this, node, mesh, own[number], parts?.[number], sets?.keep_order ?? true))));
      } else if (sets || own.some(Boolean)) {
        const kept = meshes.map((mesh) => new Kept(this, mesh));
        if (own.every(Boolean)) new KeptLods(this, kept, own);
      }
    }
    this.batches.sort((one, other) => (one.costs?.[0] ?? 0) - (other.costs?.[0] ?? 0)); // the heaviest get the spare draws
  }

  update(camera) {
    const { view, batches } = this;
    let wallsStand = true;
    for (let number = 0; number < batches.length; number++) wallsStand = batches[number].stands() && wallsStand;
    view.update(camera, this.matrixWorld, this.useVisibility && wallsStand);
    view.focus(this);
    for (let number = 0; number < batches.length; number++) batches[number].cull(view);
  }
}

// A level's .visibility.bin: for each view cell, a bit for each target that may be seen from there.
class VisibleSets {
  constructor(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    Object.assign(this, JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length))));
    if (this.version !== 1) throw new Error('Drawless: this level needs the drawless.js that was exported with it.');
    this.bytes = new Uint8Array(buffer, 4 + length);
    this.starts = startsOf(this.set_sizes);
  }

  cellAt(eye) {
    const { side, riser, corner, rows, stacks } = this;
    const y = Math.floor(eye.y / side) - corner[1];
    let x = Math.floor(eye.x / side) - corner[0];
    if (!(x >= 0 && y >= 0 && y < rows.length)) return OUTSIDE;
    let run = 0;
    for (; run < rows[y].length && x >= rows[y][run]; run += 2) x -= rows[y][run];
    if (run === rows[y].length) return OUTSIDE;
    const stack = stacks[rows[y][run + 1]];
    for (let span = 0; span < stack.length; span += 3) {
      if (stack[span] * riser <= eye.z && eye.z <= stack[span + 1] * riser) return stack[span + 2];
    }
    return OUTSIDE;
  }

  addSeen(cell, bits) {
    const { bytes, starts } = this;
    for (let from = starts[cell], to = 0; from < starts[cell + 1]; from++) {
      if (bytes[from]) bits[to++] |= bytes[from];
      else to += bytes[++from];
    }
  }
}

// What one camera sees: its frustum, and the targets of its view cell. An array camera has several of both.
class View {
  camera = null;
  eyes = []; // each has a position, a view cell, and the six planes of a frustum
  count = 0; // of the eyes in use
  hides = false; // whether any target may be hidden
  wallLayers = 0;
  toLevel = new Matrix4();
  sortedFrom = new Vector3();
  version = 0; // rises when `bits` or `sortedFrom` change
  frame = 0;
  spareDraws = 0; // each draw earns one for a further level of detail, which a later batch may use

  constructor(sets) {
    this.sets = sets;
    this.bits = new Uint8Array(sets?.set_bytes ?? 0);
  }

  update(camera, levelMatrix, useVisibility) {
    const count = camera.isArrayCamera ? camera.cameras.length : 1;
    let changed = count !== this.count;
    this.camera = camera;
    this.count = count;
    _fromLevel.copy(this.toLevel.copy(levelMatrix).invert().premultiply(Z_UP)).invert();
    const mayHide = useVisibility && this.sets !== null && (this.wallLayers & ~camera.layers.mask) === 0;
    for (let number = 0; number < count; number++) {
      const own = camera.isArrayCamera ? camera.cameras[number] : camera;
      if (number === this.eyes.length) this.eyes.push({ position: new Vector3(), cell: OUTSIDE, planes: new Float64Array(24), error: 0, isFlat: false });
      const eye = this.eyes[number];
      eye.position.setFromMatrixPosition(own.matrixWorld).applyMatrix4(this.toLevel);
      setPlanes(eye.planes, _matrix.multiplyMatrices(own.projectionMatrix, own.matrixWorldInverse).multiply(_fromLevel));
      const cell = mayHide && looksFromItsEye(own) ? this.sets.cellAt(eye.position) : OUTSIDE;
      changed ||= cell !== eye.cell;
      eye.cell = cell;
    }
    if (changed) this.#readSets();
    if (count && (changed || !(this.sortedFrom.distanceToSquared(this.eyes[0].position) < SORT_STEP ** 2))) {
      this.sortedFrom.copy(this.eyes[0].position);
      this.version++;
    }
  }

  // Gives each eye the error, in the level's units, that is allowed at a distance of 1, or at any if it is orthographic.
  focus({ renderer, useLods, lodError, matrixWorld }) {
    const { camera } = this;
    this.frame++;
    this.spareDraws = 0;
    for (let number = 0; number < this.count; number++) {
      const eye = this.eyes[number];
      eye.error = -1;
      if (!useLods || !renderer || !lodError) continue;
      const own = camera.isArrayCamera ? camera.cameras[number] : camera;
      const height = (own.viewport ?? renderer.getCurrentViewport(_viewport)).w;
      const { elements } = own.projectionMatrix;
      eye.isFlat = elements[11] === 0;
      eye.error = 2 * lodError / (height * Math.abs(elements[5]) * (eye.isFlat ? matrixWorld.getMaxScaleOnAxis() : 1));
    }
  }

  // The simplest level of a piece that is good enough for every eye, by the distance to its box: a turn changes nothing.
  levelOf(errors, boxes, scales, piece) {
    let level = errors.length - 1;
    for (let number = 0; number < this.count && level; number++) {
      const { position, error, isFlat } = this.eyes[number];
      if (error < 0) return 0;
      const x = Math.max(Math.abs(boxes[6 * piece] - position.x) - boxes[6 * piece + 3], 0);
      const y = Math.max(Math.abs(boxes[6 * piece + 1] - position.y) - boxes[6 * piece + 4], 0);
      const z = Math.max(Math.abs(boxes[6 * piece + 2] - position.z) - boxes[6 * piece + 5], 0);
      const allowed = isFlat ? error : error * Math.sqrt(x * x + y * y + z * z);
      while (level && errors[level] * scales[piece] > allowed) level--;
    }
    return level;
  }

  #readSets() {
    this.bits.fill(0);
    this.hides = this.count > 0;
    for (let number = 0; number < this.count; number++) {
      if (this.eyes[number].cell === OUTSIDE) this.hides = false;
      else this.sets.addSeen(this.eyes[number].cell, this.bits);
    }
  }

  // False while a mirror, which renders in the middle of a frame, has left its own view here.
  isOf(camera) {
    return camera === this.camera || (this.camera?.isArrayCamera === true && this.camera.cameras.includes(camera));
  }

  // Tells the camera's frustum from a shadow's, by where its sides meet. No shadow has an array of them.
  hasFrustum({ planes }) {
    if (!planes || !this.camera) return !planes;
    _eye.setFromMatrixPosition(this.camera.matrixWorld);
    for (let side = 0; side < 3; side++) {
      const { normal, constant } = planes[side];
      if (Math.abs(normal.x * _eye.x + normal.y * _eye.y + normal.z * _eye.z + constant) > 1e-7) return false;
    }
    return true;
  }

  sees(target) {
    return !this.hides || (this.bits[target >> 3] & (1 << (target & 7))) !== 0;
  }

  // Whether it sees a zone that the box meets. A box that leaves the zones is seen.
  seesZones({ min, max }) {
    const { origin, size, counts, first } = this.sets.zones;
    const x0 = Math.floor((min.x - origin[0]) / size), x1 = Math.floor((max.x - origin[0]) / size);
    const y0 = Math.floor((min.y - origin[1]) / size), y1 = Math.floor((max.y - origin[1]) / size);
    const z0 = Math.floor((min.z - origin[2]) / size), z1 = Math.floor((max.z - origin[2]) / size);
    if (!(x0 >= 0 && y0 >= 0 && z0 >= 0 && x1 < counts[0] && y1 < counts[1] && z1 < counts[2])) return true;
    for (let z = z0; z <= z1; z++) {
      for (let y = y0; y <= y1; y++) {
        for (let x = x0; x <= x1; x++) if (this.sees(first + (z * counts[1] + y) * counts[0] + x)) return true;
      }
    }
    return false;
  }

  // `boxes` has a centre and half a size from `at` on.
  inFrustum(boxes, at) {
    for (let number = 0; number < this.count; number++) {
      const { planes } = this.eyes[number];
      let plane = 0;
      for (; plane < 24; plane += 4) {
        let reach = planes[plane + 3];
        for (let axis = 0; axis < 3; axis++) {
          reach += planes[plane + axis] * boxes[at + axis] + Math.abs(planes[plane + axis]) * boxes[at + 3 + axis];
        }
        if (reach < 0) break;
      }
      if (plane === 24) return true;
    }
    return false;
  }
}

function setPlanes(planes, { elements }) {
  for (let plane = 0; plane < 6; plane++) {
    for (let column = 0; column < 4; column++) {
      planes[4 * plane + column] = elements[4 * column + 3] + (plane & 1 ? 1 : -1) * elements[4 * column + (plane >> 1)];
    }
  }
}

// An orthographic camera does not, and neither does a mirror's, whose near plane is the mirror.
function looksFromItsEye({ projectionMatrix: { elements }, reversedDepth }) {
  const near = elements[14] / (elements[10] + (reversedDepth ? 1 : -1));
  return elements[11] !== 0 && elements[2] === 0 && elements[6] === 0 && near < FARTHEST_NEAR;
}

// A batch whose pieces are culled one by one. A subclass has `arrange`, which gives those in `shown` their places in the
// draw, and `narrow` and `widen`, between which a mesh draws only those.
class Pieces {
  seen = 0;
  listed = 0;
  version = -1;
  isInPlace = false;

  // `boxOf` gives a piece's box in the node's space.
  constructor(culler, node, meshes, targets, boxOf, keepsOrder) {
    node.updateMatrix();
    Object.assign(this, { culler, node, meshes, targets, keepsOrder, matrix: node.matrix.clone() });
    this.list = new Int32Array(targets.length); // those that the view cell sees, near to far
    this.shown = new Int32Array(targets.length); // the same, within the frustum
    this.scales = new Float64Array(targets.length).fill(node.matrix.getMaxScaleOnAxis());
    this.bands = new Uint8Array(targets.length);
    this.boxes = new Float64Array(6 * targets.length);
    _toLevel.multiplyMatrices(Z_UP, node.matrix);
    for (let piece = 0; piece < targets.length; piece++) storeBox(boxOf(piece).applyMatrix4(_toLevel), this.boxes, piece);
    for (const mesh of meshes) {
      const { intersectsFrustum } = mesh;
      mesh.intersectsFrustum = (frustum) => (
        this.#governs(mesh) && culler.view.hasFrustum(frustum) ? this.seen > 0 : intersectsFrustum.call(mesh, frustum));
      mesh.onBeforeRender = (renderer, scene, camera) => {
        culler.renderer = renderer;
        if (this.draws(mesh, camera)) this.narrow(mesh);
      };
      mesh.onAfterRender = () => this.widen(mesh);
    }
  }

  // A batch that the game has moved is drawn whole. Then, or while it is switched off, no wall hides anything.
  stands() {
    const { node } = this;
    this.isInPlace = node.parent === this.culler.parent && node.matrix.equals(this.matrix);
    return this.isInPlace && node.visible;
  }

  draws(mesh, camera) {
    return this.#governs(mesh) && this.culler.view.isOf(camera);
  }

  #governs(mesh) {
    return this.isInPlace && (mesh === this.node ? mesh : mesh.parent)?.parent === this.culler.parent;
  }

  cull(view) {
    if (this.version !== view.version) this.#sort(view);
    const { list, listed, boxes, shown } = this;
    let seen = 0;
    for (let at = 0; at < listed; at++) if (view.inFrustum(boxes, 6 * list[at])) shown[seen++] = list[at];
    this.seen = seen;
    if (seen) view.spareDraws += this.meshes.length;
    this.arrange(view);
  }

  // A counting sort. It is stable, so equal pieces that lie on each other keep their order.
  #sort(view) {
    const { targets, boxes, bands, list } = this;
    const eye = view.sortedFrom;
    _bands.fill(0);
    for (let piece = 0; piece < targets.length; piece++) {
      bands[piece] = BANDS;
      if (!view.sees(targets[piece])) continue;
      const x = boxes[6 * piece] - eye.x, y = boxes[6 * piece + 1] - eye.y, z = boxes[6 * piece + 2] - eye.z;
      bands[piece] = this.keepsOrder ? 0 : Math.min(3 * Math.sqrt(Math.sqrt(x * x + y * y + z * z)), BANDS - 1);
      _bands[bands[piece] + 1]++;
    }
    for (let band = 0; band < BANDS; band++) _bands[band + 1] += _bands[band];
    for (let piece = 0; piece < targets.length; piece++) if (bands[piece] < BANDS) list[_bands[bands[piece]]++] = piece;
    this.listed = _bands[BANDS];
    this.version = view.version;
  }
}

// Those that are seen trade places with the first in their buffers. The meshes of all materials share the buffers.
// With levels of detail the meshes draw the finest that is needed, and twins of them a few others.
class Instances extends Pieces {
  near = 0; // how many the meshes draw
  nearLevel = 0;
  twins = [];
  loan = new Loan();

  constructor(culler, node, meshes, lods, targets = new Uint8Array(meshes[0].count)) {
    const [{ instanceMatrix, geometry }] = meshes;
    const box = lods[0]?.chains[0].box ?? geometry.boundingBox;
    super(culler, node, meshes, targets, (piece) => (
      _box.copy(box).applyMatrix4(_matrix.fromArray(instanceMatrix.array, 16 * piece))), false);
    const tiles = geometry.getAttribute(TILE)?.clone(); // the file stores equal arrays once
    this.buffers = [instanceMatrix, tiles ?? []].flat().map((buffer) => buffer.setUsage(DynamicDrawUsage));
    this.order = Int32Array.from(targets.keys()); // the piece in each place
    this.places = this.order.slice();
    for (const mesh of meshes) {
      mesh.instanceMatrix = instanceMatrix;
      if (tiles) mesh.geometry.setAttribute(TILE, tiles);
    }
    this.lods = lods.every(Boolean) ? lods : null;
    if (!this.lods) return;
    this.scales.forEach((scale, piece) => { this.scales[piece] *= _matrix.fromArray(instanceMatrix.array, 16 * piece).getMaxScaleOnAxis(); });
    this.errors = lods[0].chains[0].errors;
    this.costs = Int32Array.from(this.errors, (_, level) => lods.reduce((sum, { chains }) => sum + chains[0].counts[level], 0));
    this.tally = new Int32Array(this.errors.length); // of the pieces that are seen, by level
    this.levels = new Uint8Array(targets.length);
    this.drawnAs = new Uint8Array(this.errors.length); // for each level, the one that stands in for it
    this.twins = Array.from({ length: Math.min(TWINS, this.errors.length - 1, targets.length - 1) }, () => new Twins(this, tiles));
  }

  arrange(view) {
    const { shown, seen, levels, drawnAs, twins } = this;
    if (this.lods) this.#chooseLevels(view);
    this.near = 0;
    for (let at = 0; at < seen; at++) {
      if (!this.lods || drawnAs[levels[shown[at]]] === this.nearLevel) this.put(shown[at], this.near++);
    }
    for (let number = 0; number < twins.length; number++) twins[number].fill();
  }

  // At first all are drawn at the finest level that one needs. Each twin then takes the level that saves the most.
  #chooseLevels(view) {
    const { shown, seen, levels, tally, costs, drawnAs, twins, meshes } = this;
    tally.fill(0);
    for (let at = 0; at < seen; at++) tally[levels[shown[at]] = view.levelOf(this.errors, this.boxes, this.scales, shown[at])]++;
    this.nearLevel = 0;
    while (this.nearLevel < costs.length - 1 && !tally[this.nearLevel]) this.nearLevel++;
    for (let level = 0; level < costs.length; level++) drawnAs[level] = costs[level] ? this.nearLevel : level;
    for (let number = 0; number < twins.length; number++) {
      let best = 0;
      for (let level = costs.length - 1, count = 0, most = DRAW_COST * meshes.length; level > this.nearLevel; level--) {
        count = drawnAs[level] === level ? 0 : count + tally[level];
        if (count * (costs[drawnAs[level]] - costs[level]) <= most || view.spareDraws < meshes.length) continue;
        most = count * (costs[drawnAs[level]] - costs[level]);
        best = level;
      }
      twins[number].level = best;
      if (!best) continue;
      view.spareDraws -= meshes.length;
      for (let level = best, old = drawnAs[best]; drawnAs[level] === old; level++) drawnAs[level] = best;
    }
  }

  put(piece, place) {
    const { order, places, buffers } = this;
    const from = places[piece];
    if (from === place) return;
    order[from] = order[place];
    places[order[from]] = from;
    order[place] = piece;
    places[piece] = place;
    for (let number = 0; number < buffers.length; number++) {
      const { array, itemSize } = buffers[number];
      for (let at = 0; at < itemSize; at++) {
        const value = array[from * itemSize + at];
        array[from * itemSize + at] = array[place * itemSize + at];
        array[place * itemSize + at] = value;
      }
      buffers[number].needsUpdate = true;
    }
  }

  narrow(mesh) {
    mesh.count = this.near;
    if (this.lods) this.loan.giveLevel(mesh.geometry, this.lods[this.meshes.indexOf(mesh)], this.nearLevel);
  }

  widen(mesh) {
    mesh.count = this.order.length;
    this.loan.end(mesh.geometry);
  }
}

// A twin below each mesh of a batch, for the instances at one level. It has none but while the camera draws it.
class Twins {
  count = 0;
  level = 0; // which means that they rest

  constructor(batch, tiles) {
    this.batch = batch;
    this.buffers = batch.buffers.map((buffer) => buffer.clone());
    this.order = batch.order.slice(); // the piece in each place
    this.twins = batch.meshes.map((mesh, number) => {
      const { index, chains: [{ starts, counts, box }] } = batch.lods[number];
      const geometry = new BufferGeometry().setIndex(index);
      Object.assign(geometry, { boundingBox: box, boundingSphere: box.getBoundingSphere(new Sphere()) });
      Object.assign(geometry.attributes, mesh.geometry.attributes, tiles && { [TILE]: this.buffers[1] });
      const twin = new InstancedMesh(geometry, mesh.material, 0);
      mesh.computeBoundingSphere();
      Object.assign(twin, { name: 'LOD', instanceMatrix: this.buffers[0], boundingSphere: mesh.boundingSphere });
      twin.intersectsFrustum = () => this.count > 0;
      twin.onBeforeRender = (renderer, scene, camera) => {
        if (!this.count || !batch.draws(mesh, camera)) return;
        twin.count = this.count;
        geometry.setDrawRange(starts[this.level], counts[this.level] || -1);
      };
      twin.onAfterRender = () => { twin.count = 0; };
      mesh.add(twin);
      return twin;
    });
  }

  fill() {
    const { batch: { shown, seen, levels, drawnAs, places, buffers, meshes }, order, twins } = this;
    this.count = 0;
    for (let turn = 0; this.level && turn < seen; turn++) {
      if (drawnAs[levels[shown[turn]]] !== this.level) continue;
      const place = this.count++;
      if (order[place] === shown[turn]) continue;
      order[place] = shown[turn];
      for (let number = 0; number < buffers.length; number++) {
        const { array, itemSize } = this.buffers[number];
        for (let at = 0; at < itemSize; at++) array[place * itemSize + at] = buffers[number].array[places[order[place]] * itemSize + at];
        this.buffers[number].needsUpdate = true;
      }
    }
    for (let number = 0; number < twins.length; number++) {
      const twin = twins[number], mesh = meshes[number];
      twin.material = mesh.material;
      twin.layers.mask = mesh.layers.mask;
      twin.renderOrder = mesh.renderOrder;
      twin.receiveShadow = mesh.receiveShadow;
    }
  }
}

// Those that are seen are copied into a second index buffer, each at its level, so they are one draw.
class Parts extends Pieces {
  filled = 0; // the places whose indices are in the buffer
  loan = new Loan();
  range = { start: 0, count: 0 }; // to upload

  // `runs` has each part's count of triangles and its target.
  constructor(culler, node, mesh, lods, runs, keepsOrder) {
    const { index: { array, count }, attributes: { position } } = mesh.geometry;
    const fulls = { at: 0 };
    const chains = lods?.chains ?? (runs ?? [count / 3, 0]).filter((_, at) => at % 2 === 0).map(
      (triangles) => new Chain({ triangles: [triangles] }, fulls));
    super(culler, node, [mesh], chains.map((_, piece) => runs?.[2 * piece + 1] ?? 0), (piece) => {
      const { box, starts, counts } = chains[piece];
      return lods ? _box.copy(box) : boundsOf(position, array.subarray(starts[0], starts[0] + counts[0]));
    }, keepsOrder || mesh.material.transparent);
    Object.assign(this, { chains, count });
    this.indices = new array.constructor(2 * count + (lods?.index.count ?? 0)); // the buffer, then what it is filled from
    this.indices.set(array, count);
    this.indices.set(lods?.index.array ?? [], 2 * count);
    this.order = new Int32Array(chains.length); // for each place, where its indices came from
    this.ends = new Int32Array(chains.length + 1); // of each count of places, in the buffer
    this.index = new BufferAttribute(this.indices.subarray(0, count), 1).setUsage(DynamicDrawUsage);
    Object.assign(this.index, { updateRanges: [this.range], clearUpdateRanges() {} });
  }

  arrange(view) {
    const { shown, seen, chains, order, ends } = this;
    let place = 0;
    for (let at = 0; at < seen; at++) {
      const { errors, starts, counts } = chains[shown[at]];
      const level = view.levelOf(errors, this.boxes, this.scales, shown[at]);
      if (!counts[level]) continue;
      const start = starts[level] + (level ? 2 : 1) * this.count;
      if (place >= this.filled || order[place] !== start) {
        this.indices.copyWithin(ends[place], start, start + counts[level]);
        this.range.count = ends[place + 1] = ends[place] + counts[level];
        this.index.needsUpdate = true;
        this.filled = place + 1;
        order[place] = start;
      }
      place++;
    }
    this.seen = place;
  }

  narrow({ geometry }) {
    this.loan.give(geometry, this.index, 0, this.ends[this.seen]);
  }

  widen({ geometry }) {
    this.loan.end(geometry);
  }
}

// A mesh that the game may move. It is hidden while it is within the level's tree and meets no zone that is seen.
class Kept {
  constructor(culler, mesh) {
    const { geometry, intersectsFrustum } = mesh;
    if (!geometry.boundingBox) geometry.computeBoundingBox();
    Object.assign(this, { culler, mesh, geometry, joints: mesh.isSkinnedMesh ? jointBoxes(geometry) : null });
    this.morphs = (geometry.morphAttributes.position ?? []).map((shifts) => new Box3().setFromBufferAttribute(shifts));
    mesh.intersectsFrustum = (frustum) => intersectsFrustum.call(mesh, frustum) && !this.#isHidden(frustum);
  }

  #isHidden(frustum) {
    const { mesh, culler: { view } } = this;
    return view.hides && mesh.material.depthTest && view.hasFrustum(frustum) && this.isInLevel() && !view.seesZones(this.bounds(view));
  }

  // With the geometry that it was loaded with.
  isInLevel() {
    let above = this.mesh.parent;
    while (above && above !== this.culler.parent) above = above.parent;
    return above !== null && this.mesh.geometry === this.geometry;
  }

  // In the level's space, as it is posed now. `scales[0]` is raised to its largest scale there.
  bounds(view, scales = null) {
    const { mesh, joints } = this;
    _toLevel.multiplyMatrices(view.toLevel, mesh.matrixWorld);
    if (scales && !joints) raiseToScale(scales, _toLevel);
    if (mesh.isInstancedMesh) return mesh.boundingSphere.getBoundingBox(_box).applyMatrix4(_toLevel);
    if (!joints) return this.#morphed(mesh.geometry.boundingBox).applyMatrix4(_toLevel);
    const { bones, boneInverses } = mesh.skeleton;
    _toLevel.multiply(mesh.bindMatrixInverse);
    _bounds.makeEmpty();
    for (let number = 0; number < joints.length; number++) {
      const { bone, box } = joints[number];
      _matrix.multiplyMatrices(_toLevel, bones[bone].matrixWorld).multiply(boneInverses[bone]).multiply(mesh.bindMatrix);
      if (scales) raiseToScale(scales, _matrix);
      _bounds.union(this.#morphed(box).applyMatrix4(_matrix));
    }
    return _bounds;
  }

  #morphed(box) {
    _box.copy(box);
    for (let number = 0; number < this.morphs.length; number++) {
      const { min, max } = this.morphs[number];
      const weight = this.mesh.morphTargetInfluences[number];
      _box.min.addScaledVector(weight < 0 ? max : min, weight);
      _box.max.addScaledVector(weight < 0 ? min : max, weight);
    }
    return _box;
  }
}

// The meshes of one kept node, which all show the same level.
class KeptLods {
  frame = -1;
  level = 0;
  boxes = new Float64Array(6);
  scales = new Float64Array(1);
  instanceScale = new Float64Array(1); // of the largest, if it has instances
  whole = new Box3();
  loan = new Loan();

  constructor(culler, kept, lods) {
    Object.assign(this, { kept, errors: lods[0].chains[0].errors });
    const [{ mesh: { instanceMatrix, count } }] = kept;
    for (let number = 0; number < (instanceMatrix ? count : 1); number++) {
      raiseToScale(this.instanceScale, instanceMatrix ? _matrix.fromArray(instanceMatrix.array, 16 * number) : _matrix.identity());
    }
    kept.forEach((each, number) => {
      each.mesh.computeBoundingSphere?.();
      each.mesh.onBeforeRender = (renderer, scene, camera) => {
        culler.renderer = renderer;
        if (culler.view.isOf(camera) && each.isInLevel()) this.loan.giveLevel(each.geometry, lods[number], this.#level(culler.view));
      };
      each.mesh.onAfterRender = () => this.loan.end(each.geometry);
    });
  }

  #level(view) {
    if (this.frame === view.frame) return this.level;
    const { kept, boxes, scales, whole } = this;
    whole.makeEmpty();
    scales[0] = 0;
    for (let number = 0; number < kept.length; number++) whole.union(kept[number].bounds(view, scales));
    scales[0] *= this.instanceScale[0];
    storeBox(whole, boxes, 0);
    this.frame = view.frame;
    return (this.level = view.levelOf(this.errors, boxes, scales, 0));
  }
}

// As a centre and half a size.
function storeBox({ min, max }, boxes, piece) {
  _eye.addVectors(max, min).toArray(boxes, 6 * piece);
  _eye.subVectors(max, min).toArray(boxes, 6 * piece + 3);
  for (let at = 6 * piece; at < 6 * piece + 6; at++) boxes[at] /= 2;
}

// A fraction that is returned would be allocated.
function raiseToScale(scales, { elements }) {
  for (let at = 0; at < 12; at += 4) {
    scales[0] = Math.max(scales[0], Math.sqrt(elements[at] ** 2 + elements[at + 1] ** 2 + elements[at + 2] ** 2));
  }
}

// For each bone, the box of the vertices that it moves. In any pose, a vertex lies between its bones' boxes.
function jointBoxes({ attributes: { position, skinIndex, skinWeight } }) {
  const boxes = [];
  for (let vertex = 0; vertex < position.count; vertex++) {
    for (let slot = 0; slot < 4; slot++) {
      if (!skinWeight.getComponent(vertex, slot)) continue;
      (boxes[skinIndex.getComponent(vertex, slot)] ??= new Box3()).expandByPoint(_eye.fromBufferAttribute(position, vertex));
    }
  }
  return boxes.flatMap((box, bone) => ({ bone, box }));
}

function boundsOf(position, indices) {
  const box = new Box3();
  for (const index of indices) box.expandByPoint(_eye.fromBufferAttribute(position, index));
  return box;
}

function startsOf(sizes) {
  const starts = new Int32Array(sizes.length + 1);
  sizes.forEach((size, number) => { starts[number + 1] = starts[number] + size; });
  return starts;
}
