// Fetches the files that lie beside a level.

export function beside(url, suffix) {
  const address = new URL(url, globalThis.location?.href);
  address.pathname = address.pathname.replace(/\.glb$/i, suffix);
  return address;
}

export async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`Drawless: ${address} could not be loaded (${response.status}).`);
  return response;
}
