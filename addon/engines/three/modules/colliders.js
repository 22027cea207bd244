// Builds a level's colliders as meshes for a Raycaster, an Octree or a physics library. They are not meant to be drawn.

import { BufferGeometry, DoubleSide, Float32BufferAttribute, Group, Matrix4, Mesh, MeshBasicMaterial } from 'three';

const _place = new Matrix4();

// A mesh for each collider, with the name and the properties of its object. Equal shapes share a geometry.
// They are in the level's space, so give the group the level's transform if that has one.
export class Colliders extends Group {
  #followers = [];
  #root = null;

  // `level` has the loaded `root`, and `nodes`, from `collidingNodes`. Without it, what is animated is left out.
  constructor({ shapes = [], moving_shapes: movingShapes = [], sources = [] } = {}, level = null) {
    super();
    this.name = 'Colliders';
    this.#root = level?.root;
    this.still = new Group(); // those of merged objects, which never move
    this.kept = new Group(); // those that follow a node
    if (level) this.add(this.still, this.kept);
    const material = new MeshBasicMaterial({ side: DoubleSide });
    for (const shape of level ? [...shapes, ...movingShapes] : shapes) {
      const geometry = new BufferGeometry().setAttribute('position', new Float32BufferAttribute(shape.points, 3)).setIndex(shape.triangles);
      geometry.userData.convex = shape.convex ?? false;
      for (let number = 0; number < shape.places.length / 8; number++) {
        const source = shape.sources?.[number], mesh = placed(new Mesh(geometry, material), shape, number, sources[source]);
        const { node, loaded } = (sources[source]?.follows && level?.nodes.get(source)) || {};
        (node ? this.kept : level ? this.still : this).add(Object.assign(mesh, { node: node ?? null }));
        if (node) this.#followers.push({ mesh, node, offset: loaded.clone().invert().multiply(mesh.matrix) });
      }
    }
    this.updateMatrixWorld();
    this.update();
  }

  // Moves each collider of a kept object to where that is now, and takes it out while the object is not in the level.
  update() {
    for (let number = 0; number < this.#followers.length; number++) {
      const { mesh, node, offset } = this.#followers[number];
      if (!inLevel(node, this.#root, _place.copy(offset))) mesh.removeFromParent();
      else if (!mesh.parent) this.kept.add(mesh);
      mesh.matrixAutoUpdate = false; // the matrix may have a shear
      mesh.matrix.copy(_place).decompose(mesh.position, mesh.quaternion, mesh.scale);
    }
    this.kept.updateMatrixWorld(true);
  }
}

// Maps the number of each collider's source to its node, and to where that was loaded.
export function collidingNodes(root) {
  const nodes = new Map();
  root.traverse((node) => {
    const loaded = node.userData.drawless_collider === undefined ? null : new Matrix4();
    if (loaded && inLevel(node, root, loaded)) nodes.set(node.userData.drawless_collider, { node, loaded });
  });
  return nodes;
}

function placed(mesh, { places, stretches }, number, { name = '', instancer, properties = '{}' } = {}) {
  Object.assign(mesh, { name, instancer, userData: JSON.parse(properties) });
  mesh.position.fromArray(places, 8 * number);
  mesh.quaternion.fromArray(places, 8 * number + 3);
  if (stretches) mesh.scale.fromArray(stretches, 3 * number);
  mesh.scale.multiplyScalar(places[8 * number + 7]);
  mesh.updateMatrix();
  return mesh;
}

// Turns `matrix` from the node's space into the level's. Returns false if the node is not in the level.
function inLevel(node, root, matrix) {
  let object = node;
  for (; object !== null && object !== root; object = object.parent) {
    if (object.matrixAutoUpdate) object.updateMatrix();
    matrix.premultiply(object.matrix);
  }
  return object === root;
}
