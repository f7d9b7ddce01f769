# R's side of the races. Usage: Rscript peers.R PACKAGE FUNCTION DATA ROWS COLUMN...
# DATA holds doubles, column after column. Without ROWS it is a CSV file, and the work is done only once.
# Each function prepares what is not timed, and returns the call to time and a way to read its answer.
arguments <- commandArgs(TRUE)
if (!requireNamespace(arguments[1], quietly = TRUE)) quit(status = 3)
suppressMessages({library(survival); library(arguments[1], character.only = TRUE)})
once <- length(arguments) == 3
if (once) {
  d <- read.csv(arguments[3])
} else {
  rows <- as.integer(arguments[4]); columns <- arguments[-(1:4)]
  d <- setNames(as.data.frame(matrix(readBin(arguments[3], "double", rows * length(columns)), rows)), columns)
}
covariates <- grep("^x", names(d), value = TRUE)
model <- function(left, ...) reformulate(c(covariates, ...), left)
race <- function(call, answer = coef) list(call = call, answer = answer)
slopes <- function(fit) coef(fit)[covariates]

cox_fit <- function() {
  x <- as.matrix(d[covariates]); control <- coxph.control()
  y <- if (is.null(d$entry)) Surv(d$time, d$event) else Surv(d$entry, d$time, d$event)
  fitter <- if (is.null(d$entry)) coxph.fit else agreg.fit
  strata <- if (!is.null(d$group)) as.integer(d$group)
  race(function() fitter(x, y, strata, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE))
}
cox <- function() race(function() coxph(model("Surv(time, event)"), d, timefix = FALSE))
cox_robust <- function() race(function() coxph(model("Surv(time, event)", "cluster(group)"), d), function(fit) sqrt(diag(vcov(fit))))
cox_frailty <- function() race(function() coxph(model("Surv(time, event)", "frailty(group)"), d), slopes)
zph <- function() race(function() cox.zph(coxph(model("Surv(time, event)"), d)), function(test) test$table["GLOBAL", 1])
hausman <- function() race(function() {
  pooled <- coxph(model("Surv(time, event)"), d); within <- coxph(model("Surv(time, event)", "strata(group)"), d)
  gap <- coef(within) - coef(pooled)
  sum(gap * solve(vcov(within) - vcov(pooled), gap))
}, identity)
prediction <- function() race(function() {
  person <- as.data.frame(as.list(setNames(rep(1, length(covariates)), covariates)))
  summary(survfit(coxph(model("Surv(time, event)"), d, model = TRUE), person, se.fit = FALSE), 1)$surv
}, identity)
late_entry <- function() race(function() flexsurvreg(model("Surv(entry, time, event)"), data = d, dist = "weibullPH"), slopes)
gompertz <- function() race(function() flexsurvreg(model("Surv(time, event)"), data = d, dist = "gompertz"), slopes)
weibull <- function() race(function() survreg(model("Surv(time, event)"), d), function(fit) -slopes(fit) / fit$scale)
lognormal <- function() race(function() survreg(model("Surv(time, event)"), d, dist = "lognormal"), slopes)
loglogistic <- function() race(function() survreg(model("Surv(time, event)"), d, dist = "loglogistic"), slopes)
tobit <- function() race(function() survreg(model("Surv(y, event)"), d, dist = "gaussian"), slopes)
intervals <- function() {
  d$lower[d$lower == 0] <- NA
  race(function() survreg(model("Surv(lower, upper, type = 'interval2')"), d), function(fit) -slopes(fit) / fit$scale)
}
piecewise <- function() race(function() {
  split <- survSplit(Surv(time, event) ~ ., d, cut = c(0.25, 0.5, 1), episode = "piece")
  glm(model("event", "factor(piece)", "offset(log(time - tstart))"), poisson, split)
}, slopes)
grouped <- function(link) race(function() {
  split <- survSplit(Surv(time, event) ~ ., d, cut = 1:5 / 4, episode = "piece")
  glm(model("event", "factor(piece)"), binomial(link), split)
}, slopes)
cloglog <- function() grouped("cloglog")
logit <- function() grouped("logit")
kaplan_meier <- function() race(function() survfit(Surv(time, event) ~ 1, d), function(fit) summary(fit, 1)$surv)
nelson_aalen <- function() race(function() survfit(Surv(time, event) ~ 1, d), function(fit) summary(fit, 1)$cumhaz)
logrank <- function() race(function() survdiff(Surv(time, event) ~ arm, d), function(test) test$chisq)
incidence <- function() race(function() cuminc(d$time, d$cause), function(fit) timepoints(fit, 1)$est[1])
life_table <- function() race(function() {
  piece <- floor(d$time * 4) + 1; pieces <- max(piece)
  lifetab(0:pieces / 4, rows, tabulate(piece[d$event == 0], pieces), tabulate(piece[d$event == 1], pieces))
}, function(table) table$surv[5])
smoothed_hazard <- function() race(
  function() muhaz(d$time, d$event, min.time = 0, max.time = 2, bw.grid = 0.3, bw.method = "global"), function(fit) fit$haz.est[51]
)
least_squares <- function() race(function() lm(model("y"), d), slopes)
poisson_fit <- function() race(function() glm(model("y"), poisson, d), slopes)

draw <- function(n, variance) {
  x <- rnorm(n)
  time <- rexp(n) / (exp(x) * if (variance > 0) rgamma(n, 1 / variance, scale = variance) else 1)
  data.frame(time = pmin(time, 5), event = time < 5, x = x)
}
bare_draws <- function() race(function() draw(rows, 1), function(spells) mean(spells$event))
simulate <- function() race(function() {
  people <- data.frame(x = rnorm(rows), log_v = log(rgamma(rows, 1)))
  simsurv("weibull", lambdas = 1, gammas = 1, x = people, betas = c(x = 1, log_v = 1), maxt = 5)
}, function(spells) mean(spells$status))

# The README's study. The survival package has no Weibull-gamma fit, so the likelihood goes to optim.
study <- function() {
  analyse <- function(condition, dat, fixed_objects) {
    cox <- coxph(Surv(time, event) ~ x, dat)
    weibull <- survreg(Surv(time, event) ~ x, dat)
    minus_loglik <- function(p) {
      log_h <- p[1] + p[2] * dat$x + exp(p[3]) * log(dat$time)
      -sum(dat$event * (log_h + p[3]) - (exp(-p[4]) + dat$event) * log1p(exp(p[4] + log_h)))
    }
    mph <- optim(c(-coef(weibull) / weibull$scale, -log(weibull$scale), -1), minus_loglik, method = "BFGS", hessian = TRUE)
    c(cox = coef(cox)[[1]], weibull = -coef(weibull)[[2]] / weibull$scale, mph = mph$par[[2]])
  }
  race(function() runSimulation(
    createDesign(variance = c(0, 1)), 200, function(condition, fixed_objects) draw(rows, condition$variance), analyse,
    function(condition, results, fixed_objects) colMeans(results), verbose = FALSE, save = FALSE
  ), function(summary) t(as.matrix(summary[c("cox", "weibull", "mph")])))
}

search <- function(formula, points, ...) {
  control <- mphcrm.control(threads = 1, iters = points, callback = function(...) NULL)
  race(function() mphcrm(formula, d, control = control, ...), function(fits) fits[[1]]$value)
}
exits_by <- function(move) {
  d$move <<- factor(move); d$id <<- seq_len(rows)
  search(model("move", "ID(id)", "D(time)"), 3)
}
mass_points <- function() exits_by(d$event)
competing_risks <- function() exits_by(d$cause)
timing_of_events <- function() {
  d$treated <<- as.numeric(d$entry >= d$treated_at & !is.na(d$treated_at))
  starts <- !is.na(d$treated_at) & d$time == d$treated_at
  d$move <<- factor(ifelse(d$event == 1, "job", ifelse(starts, "programme", "0")))
  d$length <<- d$time - d$entry
  formula <- move ~ x1 + x2 + C(job, treated) + ID(id) + D(length) + S(treated + 1)
  search(formula, 11, risksets = list(c("job", "programme"), "job"))
}

work <- get(arguments[2])()
times <- c()
began <- Sys.time()
repeat {
  start <- Sys.time()
  result <- work$call()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (once || min(times) > 5 || (length(times) >= 3 && as.numeric(Sys.time() - began, units = "secs") > 0.5 + times[1])) break
}
cat("\n", format(c(min(times), work$answer(result)), digits = 12), "\n")
