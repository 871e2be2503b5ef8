// Follows a job, and reloads the page when there is more to show.
import { $, api, pause } from "/static/common.js";

const card = $("[data-job]");
for (;;) {
  try {
    const job = await api(`/jobs/${card.dataset.job}`);
    if (!job.active || (job.checked && !$("#check"))) break;
    if ($("h2", card).textContent !== job.step) $("h2", card).textContent = job.step;
    if (job.share === null) $("progress", card).removeAttribute("value");
    else $("progress", card).value = job.share;
    $("p", card).textContent = job.left;
  } catch (error) {
    if (error.status < 500) break;
    $("p", card).textContent = error.message;
  }
  await pause(700);
}
location.reload();
