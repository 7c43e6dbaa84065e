// Drag and drop, an upload's progress, and following a task. Every page works without it.

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function sendWithProgress(form) {
  const { files } = form.elements;
  const [bar, alert, button] = ["progress", "[role=alert]", "button"].map((each) => form.querySelector(each));
  const show = (isSending, message = "") => {
    [bar.hidden, button.disabled, alert.textContent] = [!isSending, isSending, message];
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (button.disabled) return;
    if ([...files.files].reduce((sum, file) => sum + file.size, 0) > form.dataset.limit) {
      return show(false, form.dataset.tooLarge);
    }
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
    request.onerror = () => show(false, "The upload did not get through. Try again.");
    request.onload = () => {
      if (request.status === 200) return location.assign(request.responseURL);
      const problem = parse(request.responseText).querySelector(".explanation");
      show(false, problem?.textContent ?? request.statusText);
    };
    request.open("POST", form.action);
    request.send(new FormData(form));
    show(true);
  });

  // The whole page takes a drop, or else the browser would open a file that just misses.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) {
        files.files = event.dataTransfer.files;
        form.requestSubmit();
      }
    });
  }
}

async function follow(outcome) {
  while (outcome.hasAttribute("data-running")) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const response = await fetch(location.href).catch(() => null);
    if (!response) continue;
    const page = parse(await response.text());
    const newer = page.getElementById("outcome");
    if (!newer) return location.reload();
    if (newer.innerHTML !== outcome.innerHTML) outcome.replaceChildren(...newer.childNodes);
    outcome.toggleAttribute("data-running", newer.hasAttribute("data-running"));
    document.title = page.title;
  }
}

document.querySelectorAll("[data-upload]").forEach(sendWithProgress);
document.querySelectorAll("[data-running]").forEach(follow);
for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}
