// Calls the dashboard's server, with the token if the user has given one.

export class NeedsToken extends Error {}
export class Refused extends Error {}

export async function api(path, method = "GET") {
  const token = sessionStorage.getItem("token");
  // `fetch` would throw on it, as it does when the server is down.
  if (/[^ -~]/.test(token ?? "")) throw new NeedsToken("The token is wrong.");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, { method, headers }).catch(() => {
    throw new Error("The dashboard's server does not answer.");
  });
  if (response.ok) return response.json();
  // An answer that is no JSON comes from the router, from a crash or from a proxy.
  const other = response.status === 404 ? "There is no such page." : `The dashboard's server answers with the error ${response.status}.`;
  const { error } = await response.json().catch(() => ({ error: other }));
  throw new ({ 400: Refused, 401: NeedsToken }[response.status] ?? Error)(error);
}
