// Chooses what each pass of the renderer draws of a level.

import { Box3, BufferAttribute, BufferGeometry, LOD, Mesh, MeshBasicMaterial } from 'three';
import { Doors, findDoors } from './doors.js';
import { Gate, noteEyes } from './gates.js';
import { Impostors } from './impostors.js';
import { Instances } from './instances.js';
import { Kept } from './kept.js';
import { isBatch, isShadowOnly, meshesByNode } from './keys.js';
import { LightList } from './lights.js';
import { PartTable, Parts } from './parts.js';
import { ShadowView, View, frustumOf } from './view.js';
import { isSolid, looksThroughWalls } from './walls.js';

const IDLE_FRAMES = 32; // after which another camera may take over a view and its buffers
const NO_STAND_INS = [];

const _asked = new Box3();

// What a level and its clones have in common. It knows meshes by their geometries, and batches by their names.
export class Layout {
  geometries = new Set();
  homes = new Map(); // each batch's matrix
  tables = new Map(); // of the parts of each merged mesh
  solids = new Set(); // the geometries of the batches that may hide something

  constructor(nodes, sets, lods, impostors) {
    Object.assign(this, { sets, lods, impostors, doors: findDoors(nodes, sets) });
    for (const [node, meshes] of nodes) {
      for (const { geometry } of meshes) this.geometries.add(geometry);
      if (!isBatch(node)) continue;
      for (const { geometry, material } of meshes) if (isSolid(material)) this.solids.add(geometry);
      node.updateMatrix();
      const { parts } = sets?.batches[node.userData.name] ?? {};
      if (parts && parts.length !== meshes.length) continue; // UDIM tiles make more meshes, which are then treated as kept
      this.homes.set(node.userData.name, node.matrix.clone());
      meshes.forEach(({ geometry, isInstancedMesh }, number) => {
        if (!isInstancedMesh) this.tables.set(geometry, new PartTable(geometry, lods.get(geometry), parts?.[number]));
      });
    }
  }
}

// The first child of a level. When a pass comes to it, it closes the gates of the meshes that are not to draw themselves,
// and hands over stand-ins as its children. It is a LOD because a renderer gives those the camera before it uploads buffers.
export class Culler extends LOD {
  useVisibility = true;
  useLods = true;
  renderer = null; // which tells the size of the viewport. While it is unknown, meshes are drawn in full
  frame = 0; // counts the passes of cameras
  view = null; // the last of those
  batches = [];
  kept = [];
  impostors = null;
  doors = null;
  #query = null; // the view of `canSee`
  #views = [];
  #shadows = []; // in the order in which a frame draws them
  #shadowsDrawn = 0;
  #lights = new LightList();
  #isBound = false;
  #lacksBatches = false;
  #asked = null; // the scene that is to tell the renderer
  #handOver = handingOver(this, [shadowCatcher(this)]);
  #asker = rendererAsker(this);

  constructor(layout = null, lodError = 0) {
    super();
    Object.assign(this, { layout, lodError, name: 'Drawless' });
    this.layers.test = () => true;
  }

  // A clone finds its meshes when it is first drawn, since they do not exist yet.
  copy(source) {
    const { layout, lodError, useVisibility, useLods, renderer } = source;
    return Object.assign(super.copy(source), { layout, lodError, useVisibility, useLods, renderer });
  }

  // A game that traverses or searches the level is not to meet the shadow catcher.
  traverse(callback) {
    callback(this);
  }

  traverseVisible(callback) {
    if (this.visible) callback(this);
  }

  getObjectByProperty(name, value) {
    return this[name] === value ? this : undefined;
  }

  getObjectsByProperty(name, value, result = []) {
    if (this[name] === value) result.push(this);
    return result;
  }

  // Frees the buffers of the stand-ins. They are made again if the level is drawn again.
  dispose() {
    for (const each of [...this.batches, ...this.kept]) each.standIns.free();
    this.impostors?.dispose();
  }

  bind() {
    const { geometries, homes, tables, sets, lods } = this.layout, missing = new Set(homes.keys());
    this.#isBound = true;
    this.impostors = this.layout.impostors && new Impostors(this, this.layout.impostors);
    for (const [node, meshes] of meshesByNode(this.parent, (mesh) => geometries.has(mesh.geometry))) {
      for (const mesh of meshes) mesh.layers = new Gate(mesh.layers.mask);
      const { name } = node.userData, own = meshes.map((mesh) => lods.get(mesh.geometry));
      if (!missing.delete(name)) {
        if (sets || own.every(Boolean) || isShadowOnly(node)) this.kept.push(new Kept(this, node, meshes, own));
      } else if (meshes[0].isInstancedMesh) {
        this.batches.push(new Instances(this, node, homes.get(name), meshes, own, sets?.batches[name]?.instances));
      } else {
        this.batches.push(...meshes.map((mesh) => (
          new Parts(this, node, homes.get(name), mesh, tables.get(mesh.geometry), sets?.keep_order ?? true))));
      }
    }
    this.doors = new Doors(sets, this.layout.doors, this.kept);
    this.#lacksBatches = missing.size > 0;
    const weight = (batch) => (batch.lods ? batch.costs[0] : 0);
    this.batches.sort((one, other) => weight(one) - weight(other)); // the heaviest get the spare draws
  }

  // Only a scene is told its renderer before anything is drawn. So its callback is wrapped, for one call.
  updateMatrixWorld(force) {
    super.updateMatrixWorld(force);
    if (this.renderer || !this.lodError) return;
    const scene = this.#scene();
    if (!scene.isScene || scene === this.#asked) return;
    this.#asked = scene;
    const { onBeforeRender } = scene;
    const ask = (renderer, ...others) => {
      if (scene.onBeforeRender === ask) scene.onBeforeRender = onBeforeRender;
      this.renderer ??= renderer;
      onBeforeRender.call(scene, renderer, ...others);
    };
    scene.onBeforeRender = ask;
  }

  // The pass of a camera begins. Before r188, WebGPURenderer calls this for shadows too.
  update(camera) {
    if (!this.layout || !this.parent || this.#scene().overrideMaterial?.isShadowPassMaterial) return;
    if (!this.#isBound) this.bind();
    const wallsStand = this.#wallsStand(camera);
    noteEyes(camera);
    this.frame++;
    this.#shadowsDrawn = 0;
    const view = this.view = this.#viewOf(camera);
    view.update(camera, this, this.useVisibility && wallsStand);
    if (!this.renderer && this.lodError) view.add(this.#asker);
    this.#handOver(this.#cull(view));
  }

  // Whether the camera may see an object or a Box3 of the world past the level's walls and doors, whichever way it looks.
  canSee(subject, camera) {
    if (!this.layout?.sets || !this.parent || !this.useVisibility) return true;
    if (!this.#isBound) this.bind();
    const view = this.#query ??= new View(this.layout.sets);
    for (const object of [this, camera]) object.updateWorldMatrix(true, false);
    this.doors.updateMatrices();
    view.update(camera, this, this.#wallsStand(camera));
    if (!view.visible.hides) return true;
    if (subject.isBox3) _asked.copy(subject);
    else {
      subject.updateWorldMatrix(true, false);
      _asked.setFromObject(subject);
      if (_asked.isEmpty()) _asked.min.copy(subject.getWorldPosition(_asked.max));
    }
    return view.visible.seesZones(_asked.applyMatrix4(view.toLevel));
  }

  #wallsStand(camera) {
    const { batches } = this;
    let wallsStand = !this.#lacksBatches && !looksThroughWalls(this.#scene(), this.renderer);
    for (let number = 0; number < batches.length; number++) {
      const { meshes, isShadowOnly: isUnseen } = batches[number];
      wallsStand = batches[number].stands() && wallsStand;
      for (let at = 0; at < meshes.length && !isUnseen; at++) wallsStand &&= (meshes[at].layers.mask & camera.layers.mask) !== 0;
    }
    return wallsStand;
  }

  // The pass of a shadow camera begins. Returns its stand-ins.
  cullShadow(frustum) {
    if (!this.view || !frustum.planes) return NO_STAND_INS;
    if (!this.#shadowsDrawn && this.lodError) this.#lights.collect(this.#scene());
    const isKept = this.renderer?.shadowMap.autoUpdate === false || this.#lights.keepsShadowOf(frustum);
    const view = this.#shadows[this.#shadowsDrawn++] ??= new ShadowView();
    view.update(frustum, this, isKept ? null : this.view);
    return this.#cull(view);
  }

  #cull(view) {
    const { batches, kept } = this;
    for (let number = 0; number < batches.length; number++) batches[number].cull(view);
    for (let number = 0; number < kept.length; number++) kept[number].cull(view);
    this.impostors?.show(view);
    return view.standIns;
  }

  #viewOf(camera) {
    const views = this.#views;
    let idle = null;
    for (let number = 0; number < views.length; number++) {
      if (views[number].camera === camera) return views[number];
      if (this.frame - views[number].frame > IDLE_FRAMES) idle ??= views[number];
    }
    return idle ?? (views[views.length] = new View(this.layout.sets));
  }

  #scene() {
    let scene = this;
    while (scene.parent) scene = scene.parent;
    return scene;
  }
}

// Returns a function that gives the object other children for one reading. A renderer reads them once in a pass.
function handingOver(object, usual) {
  let next = usual;
  Object.defineProperty(object, 'children', { get() {
    const children = next;
    next = usual;
    return children;
  } });
  return (children) => { next = children; };
}

// No renderer tells a LOD of a shadow pass, so this empty mesh catches its frustum. Cameras do not come to it.
function shadowCatcher(culler) {
  const catcher = Object.assign(new Mesh(), { name: 'Drawless', parent: culler, castShadow: true, raycast() {} });
  const handOver = handingOver(catcher, NO_STAND_INS);
  catcher.layers.test = () => true;
  catcher.intersectsFrustum = (frustum) => {
    handOver(culler.cullShadow(frustum));
    return false;
  };
  if (Mesh.prototype.intersectsFrustum) return catcher;
  catcher.frustumCulled = false; // three.js before r186 has only this hook, which is too late in WebGPURenderer
  catcher.geometry = emptyGeometry();
  catcher.onBeforeShadow = (renderer, object, camera, shadowCamera) => {
    if (renderer.isWebGLRenderer) handOver(culler.cullShadow(frustumOf(shadowCamera)));
  };
  return catcher;
}

// An empty mesh that learns the renderer where there is no scene to ask.
function rendererAsker(culler) {
  const asker = Object.assign(new Mesh(emptyGeometry(), new MeshBasicMaterial()), { frustumCulled: false });
  asker.layers.enableAll();
  asker.onBeforeRender = (renderer) => { culler.renderer = renderer; };
  return asker;
}

// A negative count skips the draw call.
function emptyGeometry() {
  const geometry = new BufferGeometry().setAttribute('position', new BufferAttribute(new Float32Array(0), 3));
  geometry.setDrawRange(0, -1);
  return geometry;
}
