// Casts rays at a level as it was loaded, fast enough for every frame. A Raycaster would try each triangle of a batch.

import { Box3, Matrix4, PropertyBinding, Ray, Vector3 } from 'three';
import { isBatch } from '/.drawless/modules/keys.js';

const RUN = 3 * 128; // indices that share a box

const [_a, _b, _c, _hit] = [new Vector3(), new Vector3(), new Vector3(), new Vector3()];

export class Solids {
  placements = [];

  // `start` is the node that marks where the player starts, if there is one.
  constructor({ scene: root, animations }, start) {
    const shapes = new Map(), isWall = wallTest(root, animations);
    root.updateMatrixWorld();
    root.traverseVisible((mesh) => {
      if (!mesh.isMesh || mesh.isSkinnedMesh || isUnder(mesh, (node) => node === start)) return;
      if (!shapes.has(mesh.geometry)) shapes.set(mesh.geometry, new Shape(mesh.geometry));
      const shape = shapes.get(mesh.geometry);
      const blocks = isWall(mesh) && !mesh.material.transparent && !mesh.material.alphaTest;
      for (let number = 0; number < (mesh.isInstancedMesh ? mesh.count : 1); number++) {
        const matrix = (mesh.isInstancedMesh ? mesh.getMatrixAt(number, new Matrix4()) : new Matrix4()).premultiply(mesh.matrixWorld);
        this.placements.push({ shape, matrix, blocks, box: shape.box.clone().applyMatrix4(matrix) });
      }
    });
  }

  // To the nearest face, or `far`. As in the export's walk, only what is still and opaque is a wall: a door is not.
  distance(origin, direction, far, { wallsOnly }) {
    const ray = new Ray(origin, direction);
    const reach = new Box3().setFromPoints([origin, ray.at(far, new Vector3())]);
    for (const { shape, matrix, blocks, box } of this.placements) {
      if ((wallsOnly && !blocks) || !box.intersectsBox(reach)) continue;
      for (const hit of shape.hits(ray.clone().applyMatrix4(matrix.clone().invert()))) {
        far = Math.min(far, hit.applyMatrix4(matrix).distanceTo(origin));
      }
    }
    return far;
  }
}

class Shape {
  box = new Box3();
  runs = [];

  constructor({ index, attributes: { position } }) {
    Object.assign(this, { index, position, count: (index ?? position).count });
    for (let at = 0; at < this.count; at++) (this.runs[Math.floor(at / RUN)] ??= new Box3()).expandByPoint(this.#corner(at, _a));
    for (const run of this.runs) this.box.union(run);
  }

  * hits(ray) {
    for (let run = 0; run < this.runs.length; run++) {
      if (!ray.intersectsBox(this.runs[run])) continue;
      for (let at = run * RUN; at < Math.min((run + 1) * RUN, this.count); at += 3) {
        if (ray.intersectTriangle(this.#corner(at, _a), this.#corner(at + 1, _b), this.#corner(at + 2, _c), false, _hit)) yield _hit;
      }
    }
  }

  #corner(at, point) {
    return point.fromBufferAttribute(this.position, this.index ? this.index.getX(at) : at);
  }
}

// In a level of Drawless's, the still meshes are the batches. In any other GLB they are those that no clip moves.
function wallTest(root, animations) {
  if (root.getObjectsByProperty('isMesh', true).some((mesh) => isUnder(mesh, isBatch))) return (mesh) => isUnder(mesh, isBatch);
  const moved = new Set(animations.flatMap(({ tracks }) => tracks.map(({ name }) => PropertyBinding.parseTrackName(name).nodeName)));
  return (mesh) => !isUnder(mesh, ({ name, uuid }) => moved.has(name) || moved.has(uuid));
}

function isUnder(object, isChosen) {
  return object !== null && (isChosen(object) || isUnder(object.parent, isChosen));
}
