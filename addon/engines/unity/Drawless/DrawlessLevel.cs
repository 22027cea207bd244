using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;
using UnityEngine.SceneManagement;

namespace Drawless
{
    /// <summary>
    /// Gives a level its lightmaps while it is enabled, since Unity saves no lightmap binding with a prefab.
    /// DrawlessImporter adds this component.
    /// </summary>
    [ExecuteAlways]
    public class DrawlessLevel : MonoBehaviour
    {
        [Serializable]
        public struct Binding
        {
            public Renderer renderer;
            public Texture2D lightmap;
            public Vector4 scaleOffset;
        }

        public Binding[] bindings = new Binding[0];

        static readonly List<DrawlessLevel> enabledLevels = new List<DrawlessLevel>();

        IEnumerable<Binding> Usable
        {
            get { return bindings.Where(binding => binding.renderer != null && binding.lightmap != null); }
        }

        void OnEnable()
        {
            enabledLevels.Add(this);
            SceneManager.sceneLoaded += OnSceneLoaded;
            SceneManager.sceneUnloaded += OnSceneUnloaded;
            Apply();
        }

        void OnDisable()
        {
            enabledLevels.Remove(this);
            SceneManager.sceneLoaded -= OnSceneLoaded;
            SceneManager.sceneUnloaded -= OnSceneUnloaded;
            Release();
        }

        // All scenes share one list of lightmaps, which changes when any of them comes or goes, also after OnEnable.
        void Start() { Apply(); }
        void OnSceneLoaded(Scene scene, LoadSceneMode mode) { Apply(); }
        void OnSceneUnloaded(Scene scene) { Apply(); }

        /// <summary>Adds the lightmaps to those of the open scenes. Call it again if something replaces them.</summary>
        public void Apply()
        {
            var lightmaps = LightmapSettings.lightmaps.ToList();
            var missing = Usable.Select(binding => binding.lightmap)
                .Except(lightmaps.Select(data => data.lightmapColor)).ToList();
            if (missing.Count > 0)  // none when the importer adds this component, which must leave the scene alone
                Add(missing, lightmaps);
            foreach (var binding in Usable)
            {
                binding.renderer.lightmapIndex = lightmaps.FindIndex(data => data.lightmapColor == binding.lightmap);
                if (!binding.renderer.isPartOfStaticBatch)
                    binding.renderer.lightmapScaleOffset = binding.scaleOffset;
            }
        }

        static void Add(List<Texture2D> images, List<LightmapData> lightmaps)
        {
            if (lightmaps.All(IsFree))
                LightmapSettings.lightmapsMode = LightmapsMode.NonDirectional;
            foreach (var image in images)
            {
                if (!lightmaps.Any(IsFree))
                    lightmaps.Add(new LightmapData());
                lightmaps.First(IsFree).lightmapColor = image;
            }
            LightmapSettings.lightmaps = lightmaps.ToArray();
        }

        // Lets Unity unload the images. Their places stay, empty, since other renderers count on their own numbers.
        void Release()
        {
            foreach (var binding in Usable)
                binding.renderer.lightmapIndex = -1;
            var unused = bindings.Select(binding => binding.lightmap).Where(image => image != null)
                .Except(enabledLevels.SelectMany(level => level.bindings).Select(binding => binding.lightmap)).ToList();
            var lightmaps = LightmapSettings.lightmaps;
            if (lightmaps.Any(data => unused.Contains(data.lightmapColor)))
                LightmapSettings.lightmaps = lightmaps
                    .Select(data => unused.Contains(data.lightmapColor) ? new LightmapData() : data).ToArray();
        }

        static bool IsFree(LightmapData data)
        {
            return data.lightmapColor == null && data.shadowMask == null;
        }
    }
}
