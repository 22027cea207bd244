using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using UnityEditor;
using UnityEngine;

namespace Drawless
{
    /// <summary>Keeps the optimization of FBX files that Drawless exported. Other assets are left alone.</summary>
    public class DrawlessImporter : AssetPostprocessor
    {
        const string Mark = "Drawless";  // in the FBX header's Creator
        const int HeaderSize = 1024;
        const string TableSuffix = ".lightmaps.json";
        const string CollidersSuffix = ".collision.json";
        const string TexturesSuffix = ".textures";
        const string ReceiveShadows = "_ReceiveShadows";

        [Serializable]
        public class Table
        {
            public Lightmap[] lightmaps;
            public Use[] meshes;
            public string probes;
        }

        [Serializable]
        public class Lightmap
        {
            public string image;
            public string color_space;
        }

        [Serializable]
        public class Use
        {
            public string name;
            public string instancer;
            public string image;
            public float[] scale_offset;
        }

        bool? marked;
        readonly Dictionary<Transform, float[]> lodGroups = new Dictionary<Transform, float[]>();
        readonly Dictionary<int, Transform> followed = new Dictionary<int, Transform>();

        string Folder { get { return assetPath.Substring(0, assetPath.LastIndexOf('/')); } }

        // Another number, or another name for this class, would make Unity import every model of the project again.
        public override uint GetVersion() { return 2; }

        // Unlike the callbacks for one kind of asset, this one makes no asset depend on the script.
        void OnPreprocessAsset()
        {
            marked = null;
            lodGroups.Clear();
            followed.Clear();
            if (assetImporter is ModelImporter && IsLevel())
                SetUpLevel((ModelImporter)assetImporter);
            else if (assetImporter is TextureImporter)
                SetUpLightmap((TextureImporter)assetImporter);
        }

        void SetUpLevel(ModelImporter importer)
        {
            importer.optimizeMeshPolygons = false;
            importer.optimizeMeshVertices = false;
            var table = ReadTable(assetPath);
            if (table != null)
                importer.generateSecondaryUV = false;
            if (!importer.importSettingsMissing)
                return;  // the rest are first settings, which the user may change
            importer.meshCompression = ModelImporterMeshCompression.Off;
            importer.importNormals = ModelImporterNormals.Import;
            importer.preserveHierarchy = true;
            // Their light is in the lightmaps. Marking them Baked would not do: that counts only after a bake in Unity.
            if (table != null && table.lightmaps.Any(lightmap => !string.IsNullOrEmpty(lightmap.image)))
                importer.importLights = false;
        }

        void OnPostprocessGameObjectWithUserProperties(GameObject item, string[] names, object[] values)
        {
            if (!IsLevel())
                return;
            var key = new DrawlessKey(names, values);
            key.Apply(item);
            if (key.LodHeights().Length > 0)
                lodGroups[item.transform] = key.LodHeights();
            if (key.Collider() >= 0 && !followed.ContainsKey(key.Collider()))
                followed[key.Collider()] = item.transform;
        }

        void OnPostprocessModel(GameObject root)
        {
            if (!IsLevel())
                return;
            foreach (var group in lodGroups.Where(each => each.Key != null))
                SetUpLods(group.Key, group.Value);
            var table = ReadTable(assetPath);
            if (table != null)
                BindLightmaps(root, table);
            var colliders = Read<DrawlessColliders>(assetPath, CollidersSuffix);
            if (colliders != null)
                colliders.AddTo(root, followed, context);
            StopReceivingShadows(root);
        }

        // URP ignores Renderer.receiveShadows, and has that switch on the material. Other pipelines lack the property.
        void StopReceivingShadows(GameObject root)
        {
            var copies = new Dictionary<Material, Material>();
            foreach (var renderer in root.GetComponentsInChildren<Renderer>(true).Where(each => !each.receiveShadows))
                renderer.sharedMaterials = renderer.sharedMaterials.Select(each => Unshadowed(each, copies)).ToArray();
        }

        Material Unshadowed(Material material, Dictionary<Material, Material> copies)
        {
            // A copy of a material that the user has extracted would not follow their edits.
            if (material == null || !material.HasProperty(ReceiveShadows) || EditorUtility.IsPersistent(material))
                return material;
            if (!copies.ContainsKey(material))
            {
                var copy = copies[material] = new Material(material) { name = material.name + " (no shadows)" };
                copy.SetFloat(ReceiveShadows, 0);
                copy.EnableKeyword("_RECEIVE_SHADOWS_OFF");
                context.AddObjectToAsset(copy.name, copy);
            }
            return copies[material];
        }

        // Unity makes a group by the children's names, with heights that know nothing of their errors.
        static void SetUpLods(Transform item, float[] heights)
        {
            var group = item.GetComponent<LODGroup>();
            if (group == null)
                group = item.gameObject.AddComponent<LODGroup>();
            var renderers = item.GetComponentsInChildren<Renderer>(true);
            group.SetLODs(heights.Select((height, level) => new LOD(height, renderers
                .Where(each => each.name.EndsWith("_LOD" + level, StringComparison.Ordinal)).ToArray())).ToArray());
            group.RecalculateBounds();
        }

        void SetUpLightmap(TextureImporter importer)
        {
            var table = Folder.EndsWith(TexturesSuffix, StringComparison.Ordinal) ? ReadTable(Folder) : null;
            if (table == null)
                return;
            var name = Path.GetFileName(Folder) + "/" + Path.GetFileName(assetPath);
            var lightmap = table.lightmaps.FirstOrDefault(each => each.image == name);
            if (lightmap == null)
                return;
            importer.textureType = TextureImporterType.Lightmap;  // shaders expect the platform's lightmap encoding
            importer.sRGBTexture = lightmap.color_space == "srgb";
            if (!importer.importSettingsMissing)
                return;
            importer.wrapMode = TextureWrapMode.Clamp;
            importer.maxTextureSize = 8192;
        }

        bool IsLevel()
        {
            if (marked == null)
                marked = assetPath.EndsWith(".fbx", StringComparison.OrdinalIgnoreCase) && Header().Contains(Mark);
            return marked.Value;
        }

        string Header()
        {
            var file = FileUtil.GetPhysicalPath(assetPath);  // a path under Packages/ is not one on the disk
            if (!File.Exists(file))
                return "";
            using (var reader = new BinaryReader(File.OpenRead(file)))
                return Encoding.ASCII.GetString(reader.ReadBytes(HeaderSize));
        }

        Table ReadTable(string sibling) { return Read<Table>(sibling, TableSuffix); }

        // Reads a side file, or returns null if there is none. The asset is imported again when the file comes, changes or goes.
        T Read<T>(string sibling, string suffix) where T : class
        {
            var path = sibling.Substring(0, sibling.LastIndexOf('.')) + suffix;
            context.DependsOnSourceAsset(path);
            var file = FileUtil.GetPhysicalPath(path);
            return File.Exists(file) ? JsonUtility.FromJson<T>(File.ReadAllText(file)) : null;
        }

        // The members of a collection that is instanced twice are told apart by their instancers.
        static Use UseOf(Transform item, IEnumerable<Use> namesakes)
        {
            for (var above = item.parent; above != null; above = above.parent)
            {
                var found = namesakes.FirstOrDefault(use => use.instancer == above.name);
                if (found != null)
                    return found;
            }
            return namesakes.FirstOrDefault(use => string.IsNullOrEmpty(use.instancer));
        }

        void BindLightmaps(GameObject root, Table table)
        {
            var uses = table.meshes.ToLookup(use => use.name);
            var bindings = new List<DrawlessLevel.Binding>();
            foreach (var renderer in root.GetComponentsInChildren<Renderer>(true))
            {
                var parent = renderer.transform.parent;
                var named = parent != null && lodGroups.ContainsKey(parent) ? parent : renderer.transform;
                var found = UseOf(named, uses[named.name]);
                if (found == null || string.IsNullOrEmpty(found.image))
                    continue;
                var imagePath = Folder + "/" + found.image;
                context.DependsOnArtifact(imagePath);
                // Static batching fixes a mesh's tile before DrawlessLevel can set it.
                var flags = GameObjectUtility.GetStaticEditorFlags(renderer.gameObject);
                GameObjectUtility.SetStaticEditorFlags(renderer.gameObject, flags & ~StaticEditorFlags.BatchingStatic);
                var tile = found.scale_offset;
                bindings.Add(new DrawlessLevel.Binding {
                    renderer = renderer,
                    lightmap = AssetDatabase.LoadAssetAtPath<Texture2D>(imagePath),
                    scaleOffset = new Vector4(tile[0], tile[1], tile[2], tile[3]),
                });
            }
            if (bindings.Count > 0)
                root.AddComponent<DrawlessLevel>().bindings = bindings.ToArray();
            if (string.IsNullOrEmpty(table.probes))
                return;
            var probes = root.AddComponent<DrawlessProbes>();
            probes.Unpack(table.probes);
            root.AddComponent<LightProbeGroup>().probePositions = probes.places;
        }
    }
}
