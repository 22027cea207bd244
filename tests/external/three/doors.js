// Runs in Chromium: opens and shuts the doors of test_doors.py.

import * as THREE from 'three';

const SIZE = 96;
export const renderer = new THREE.WebGLRenderer();
renderer.setSize(SIZE, SIZE);

export async function play() {
  const camera = new THREE.PerspectiveCamera(40, 1, 0.1, 200), enemy = new THREE.Mesh(new THREE.BoxGeometry());
  const level = await (await import('/files/drawless.js')).loadLevel('/files/level.glb', camera);
  const world = new THREE.Group().add(level.scene, camera, enemy), scene = new THREE.Scene().add(world, new THREE.AmbientLight());
  const [near, far] = ['Near', 'Far'].map((name) => level.scene.getObjectByName(name)), leaf = near.children[0], { material } = leaf;
  camera.position.set(1, 1.5, 0);
  camera.rotation.y = -Math.PI / 2;
  enemy.position.set(21, 1, 0);
  enemy.visible = false;
  const draw = () => {
    renderer.render(scene, camera);
    return renderer.domElement.toDataURL();
  };
  const steps = {
    shut() {},
    'far door gone': () => { far.visible = false; },
    'near door ajar': () => { near.position.z += 0.8; },
    'far door back': () => { far.visible = true; },
    'near door back': () => { near.position.z -= 0.8; },
    faded: () => { leaf.material = Object.assign(material.clone(), { transparent: true, opacity: 0.3 }); },
    'opaque again': () => { leaf.material = material; },
    'level moved': () => { world.translateX(40).rotateY(1); },
    'near door freed': () => { near.removeFromParent(); },
  };
  return Object.fromEntries(Object.entries(steps).map(([title, change]) => {
    change();
    const frame = { sees_enemy: level.canSee(enemy) }, picture = draw();
    frame.drawn = renderer.info.render.triangles;
    level.culler.useVisibility = false;
    frame.same = draw() === picture;
    level.culler.useVisibility = true;
    draw();
    return [title, frame];
  }));
}
