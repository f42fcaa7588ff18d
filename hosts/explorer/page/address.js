// What the page shows, kept after the # of its address, which is never sent to the host.

/** @typedef {{path?: string, zxid?: string, folder?: string, view?: string}} Address */

/** @returns {Address} */
export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Address} address */
export function writeAddress(address) {
  const fields = Object.entries(address).filter(([, value]) => value);
  const hash = `#${new URLSearchParams(fields).toString().replaceAll("%2F", "/")}`;
  if (hash !== location.hash) history.replaceState(null, "", hash);
}
