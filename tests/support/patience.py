from foreclick.environment.browser import Browser

# A loaded machine must not reach a limit. Tests of the limits shorten them once their page is open.
PATIENT = {"settle_seconds": 25, "step_seconds": 75}


class PatientBrowser(Browser):
    def browse(self, url, **options):
        return super().browse(url, **PATIENT | options)
