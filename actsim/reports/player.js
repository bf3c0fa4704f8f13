"use strict";
// Draws the shapes that actsim.animation worked out. It knows nothing of vehicles.
(() => {
  const [data, stage, button, slider, speed] = ["scene", "stage", "play", "frame", "speed"].map((id) =>
    document.getElementById(id),
  );
  if (!data) return;
  const scene = JSON.parse(data.textContent);
  const lastFrame = scene.captions.length - 1;
  const pen = stage.getContext("2d");
  const sharpness = 2;
  stage.width = scene.widthPx * sharpness;
  stage.height = scene.heightPx * sharpness;
  pen.scale(sharpness, sharpness);
  pen.lineJoin = pen.lineCap = "round";
  pen.font = `${scene.textPx}px system-ui, sans-serif`;

  function drawShape(shape, frame) {
    const points = shape.points[Math.min(frame, shape.points.length - 1)];
    const end = shape.isTrail ? 2 * (frame + 1) : points.length;
    pen.beginPath();
    for (let i = 0; i < end; i += 2) pen.lineTo(points[i] / scene.stepsPerPx, points[i + 1] / scene.stepsPerPx);
    pen.fillStyle = pen.strokeStyle = shape.clippedFrames.includes(frame) ? scene.clippedColour : shape.colour;
    pen.lineWidth = shape.widthPx;
    if (shape.isFilled) pen.fill();
    else pen.stroke();
  }

  function drawView(view, leftPx, frame) {
    pen.save();
    pen.translate(leftPx, 0);
    pen.beginPath();
    pen.rect(0, 0, view.widthPx, scene.heightPx);
    pen.clip();
    for (const shape of view.shapes) drawShape(shape, frame);
    pen.fillStyle = scene.textColour;
    for (const [text, x, y] of view.labels) pen.fillText(text, x, y);
    pen.restore();
  }

  function show(frame) {
    slider.value = frame;
    slider.setAttribute("aria-valuetext", scene.captions[frame]);
    pen.clearRect(0, 0, scene.widthPx, scene.heightPx);
    let leftPx = 0;
    for (const view of scene.views) {
      drawView(view, leftPx, frame);
      leftPx += view.widthPx;
    }
    pen.fillStyle = scene.textColour;
    pen.fillText(scene.captions[frame], scene.textPx, 1.5 * scene.textPx);
  }

  let request = null;

  function pause() {
    cancelAnimationFrame(request);
    request = null;
    button.textContent = "Play";
  }

  function play() {
    let position = slider.valueAsNumber < lastFrame ? slider.valueAsNumber : 0;
    let earlierMs = null;
    const advance = (nowMs) => {
      position += ((nowMs - (earlierMs ?? nowMs)) * speed.value) / scene.frameMs;
      earlierMs = nowMs;
      show(Math.min(Math.floor(position), lastFrame));
      if (position < lastFrame) request = requestAnimationFrame(advance);
      else pause();
    };
    request = requestAnimationFrame(advance);
    button.textContent = "Pause";
  }

  button.addEventListener("click", () => (request === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  show(0);
})();
