# R's side of the races. Usage: Rscript peers.R PACKAGE FUNCTION DATA ROWS COLUMN...
# Each function prepares what is not timed, and returns the call to time and a way to read its answer.
arguments <- commandArgs(TRUE)
if (!requireNamespace(arguments[1], quietly = TRUE)) quit(status = 3)
suppressMessages({library(survival); library(arguments[1], character.only = TRUE)})
rows <- as.integer(arguments[4])
columns <- arguments[-(1:4)]
d <- setNames(as.data.frame(matrix(readBin(arguments[3], "double", rows * length(columns)), rows)), columns)
covariates <- grep("^x", columns, value = TRUE)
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
poisson_fit <- function() race(function() glm(model("y"), poisson, d), slopes)

draw <- function(n, variance) {
  x <- rnorm(n)
  time <- rexp(n) / (exp(x) * if (variance > 0) rgamma(n, 1 / variance, scale = variance) else 1)
  data.frame(time = pmin(time, 5), event = time < 5, x = x)
}
simulate <- function() race(function() draw(rows, 1), function(spells) mean(spells$event))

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

timing_of_events <- function() {
  d$treated <- as.numeric(d$entry >= d$treated_at & !is.na(d$treated_at))
  starts <- !is.na(d$treated_at) & d$time == d$treated_at
  d$move <- factor(ifelse(d$event == 1, "job", ifelse(starts, "programme", "0")))
  d$length <- d$time - d$entry
  control <- mphcrm.control(threads = 1, iters = 11, callback = function(...) NULL)
  race(function() mphcrm(
    move ~ x1 + x2 + C(job, treated) + ID(id) + D(length) + S(treated + 1), d,
    risksets = list(c("job", "programme"), "job"), control = control
  ), function(fits) fits[[1]]$value)
}

work <- get(arguments[2])()
times <- c()
began <- Sys.time()
repeat {
  start <- Sys.time()
  result <- work$call()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (min(times) > 5 || (length(times) >= 3 && as.numeric(Sys.time() - began, units = "secs") > 0.5 + times[1])) break
}
cat("\n", format(c(min(times), work$answer(result)), digits = 12), "\n")
