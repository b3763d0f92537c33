// The buttons and forms of the pages, which name what they do in `data-` attributes.

import { api } from "./api.js";

const notice = document.querySelector("#notice");
let noticeEnds;

function say(text) {
  notice.textContent = text;
  clearTimeout(noticeEnds);
  noticeEnds = setTimeout(() => (notice.textContent = ""), 4000);
}

// `navigator.clipboard` exists only over TLS and on loopback, and a dashboard may have neither.
function copy({ title, text }) {
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", put);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  return isCopied ? `Copied ${title}.` : navigator.clipboard.writeText(text).then(() => `Copied ${title}.`);
}

function download({ name, text }) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// `files` are those of the page as it is drawn, so a button hands over what stands beside it.
export async function press({ dataset: does }, files) {
  const file = files.find(({ name }) => name === (does.copy ?? does.download));
  try {
    if (does.copy) say(await copy(file));
    if (does.download) download(file);
    if (does.fetch) download(await api(does.fetch));
    if (does.post && (!does.confirm || confirm(does.confirm))) await api(does.post, "POST");
  } catch (error) {
    alert(error.message);
  }
}

export function addressOf(form) {
  const fields = [...new FormData(form)].filter(([, value]) => value);
  return `#/${form.dataset.opens}?${new URLSearchParams(fields)}`;
}
