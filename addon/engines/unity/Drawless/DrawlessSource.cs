using UnityEngine;

namespace Drawless
{
    /// <summary>Tells which object of the source scene a collider stands for. It is on the collider's own object.</summary>
    public class DrawlessSource : MonoBehaviour
    {
        public string objectName;

        /// <summary>The scene's object that instances it, or empty.</summary>
        public string instancer;

        /// <summary>Its custom properties as JSON, for JsonUtility.FromJson with a class of your own.</summary>
        public string properties;
    }
}
