// Reads what is typed as the zxid.

const ZXID = /^(?:0x|log\.|snapshot\.)?([0-9a-f]{1,16})(?:\.gz|\.snappy)?$/i;
const TIME = /^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?) ?(Z|[+-]\d\d:\d\d)?$/;

/**
 * A zxid is always hex, as everywhere on the page. A time is UTC unless it has an offset.
 * @param {string} text
 * @param {bigint} lastMs gives its date to a time that has none
 * @returns {{zxid: bigint} | {ms: bigint} | undefined}
 */
export function parseMoment(text, lastMs) {
  const digits = ZXID.exec(text)?.[1];
  if (digits) return BigInt(`0x${digits}`) < 1n << 63n ? { zxid: BigInt(`0x${digits}`) } : undefined;
  const match = TIME.exec(text);
  if (!match) return undefined;
  const [, date = new Date(Number(lastMs)).toISOString().slice(0, 10), clock, zone = "Z"] = match;
  const ms = Date.parse(`${date}T${clock}${zone}`);
  return Number.isNaN(ms) ? undefined : { ms: BigInt(ms) };
}
