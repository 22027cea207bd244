// Reads what a node's name and properties say about how it is drawn.

const LAYERS = 32;

export function isBatch(node) {
  return /^Batch_\d+$/.test(node.userData.name);
}

// Kept objects hold their properties as they were typed: 0, "0", "off".
export function isOn(value) {
  return !/^(false|no|off|0|0\.0)$/i.test(String(value).trim());
}

export function applyKey(mesh, key) {
  const layer = Number(key.layer ?? 0);
  if (layer >= 0 && layer < LAYERS) mesh.layers.set(layer);
  else console.warn(`Drawless: ${mesh.name} stays on layer 0, since three.js has no layer ${key.layer}.`);
  mesh.castShadow = isOn(key.cast_shadows ?? true);
  mesh.receiveShadow = isOn(key.receive_shadows ?? true);
  mesh.renderOrder = (Number(key.sorting_layer) || 0) * 65536 + (Number(key.sorting_order) || 0);
}

export function isShadowOnly(node) {
  return isOn(node.userData.shadows_only ?? false);
}

// Maps each node to its meshes. GLTFLoader makes a node with several materials into a group of meshes.
export function meshesByNode(root, isChosen = () => true) {
  const nodes = new Map();
  root.traverse((mesh) => {
    if (!mesh.isMesh || !isChosen(mesh)) return;
    const node = mesh.userData.name === undefined && mesh.parent.isGroup && mesh.parent !== root ? mesh.parent : mesh;
    if (!nodes.has(node)) nodes.set(node, []);
    nodes.get(node).push(mesh);
  });
  return nodes;
}
